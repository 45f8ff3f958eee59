"""python -m edge_bench: the same as edge-bench."""

from edge_bench.cli import main

main()
