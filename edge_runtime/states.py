"""The states of an insulator."""

INSULATOR = "insulator"  # the only label that has a state
INTACT = "intact"
UNKNOWN = "unknown"
FAULTS = ("missing_cap", "broken", "flashover")  # gravest first
STATES = (*FAULTS, UNKNOWN, INTACT)
