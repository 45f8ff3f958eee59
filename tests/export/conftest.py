from importlib.util import find_spec

# These tests need the train extra.
collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]
