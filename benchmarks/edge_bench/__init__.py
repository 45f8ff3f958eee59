"""Speed, memory and tracking benchmarks."""
