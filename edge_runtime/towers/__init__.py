"""The utility's tower list, and which tower the aircraft was at."""

from edge_runtime.towers.matching import FAR_M, Candidate, Match, Matches, Towers
from edge_runtime.towers.reading import read_towers
from edge_runtime.towers.tower import Tower

__all__ = ["FAR_M", "Candidate", "Match", "Matches", "Tower", "Towers", "read_towers"]
