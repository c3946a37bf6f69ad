"""A query that runs until it is stopped."""

from peakbound import load_example

HARD_NAME = "example:skewed-600-5-1-1"
_example = load_example(HARD_NAME.removeprefix("example:"))
HARD_NETWORK = _example.network
# The last variables have nearly all the others as ancestors, so little can be pruned.
HARD_EVIDENCE = {variable.name: variable.states[0] for variable in HARD_NETWORK.variables[-200:]}
ENDLESS = {"task": "evidence", "evidence": HARD_EVIDENCE, "tolerance": 0, "time_limit": 250}
