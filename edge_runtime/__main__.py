"""`python -m edge_runtime` is edge-run."""

from edge_runtime.cli.run import main

main()
