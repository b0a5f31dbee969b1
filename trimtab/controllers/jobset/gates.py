"""JobSet's feature gates. All are off by default."""

from enum import StrEnum


class Gate(StrEnum):
    RESTART_JOB = "RestartJob"
    ELASTIC = "ElasticJobSet"
    IN_PLACE_RESTART = "InPlaceRestart"


Gates = frozenset[Gate]
"""Those that are on."""
NO_GATES: Gates = frozenset()
