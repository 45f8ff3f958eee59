"""Back ends that run a bundle's graph."""
