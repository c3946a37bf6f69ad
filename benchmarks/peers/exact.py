"""Times the peers that give an exact answer or none, and checks what they give."""

import json
from dataclasses import dataclass
from typing import Any

from checking import misses_truth
from peers.process import PeerProcess
from suites import Instance

# cotengra gives no posteriors.
PEERS_BY_TASK = {"evidence": ("cotengra", "pyAgrum"), "marginals": ("pyAgrum",)}
_MODULES = {"cotengra": "tensor_contraction", "pyAgrum": "junction_tree"}


@dataclass(frozen=True)
class Attempt:
    """`seconds` is None unless a right answer came in time."""

    seconds: float | None
    outcome: str


def _is_right(instance: Instance, answer: dict[str, Any]) -> bool:
    if "log10_evidence" in answer:
        return not misses_truth(instance, answer["log10_evidence"], answer["log10_evidence"])
    return all(
        abs(found - truth) <= instance.marginal_slack
        for name, row in answer["marginals"].items()
        for found, truth in zip(row, instance.marginals.get(name, ()), strict=False)
    )


def attempt(peer: str, instance: Instance, task: str, time_limit: float) -> Attempt:
    with PeerProcess(_MODULES[peer], instance, task, time_limit) as process:
        process.wait_until_ready()
        for seconds, line in process.lines():
            if line.startswith("{") and line.endswith("\n"):
                answer = json.loads(line)
                if "reason" in answer:
                    return Attempt(None, f"abandoned: {answer['reason']}")
                is_right = _is_right(instance, answer)
                return Attempt(seconds, "exact") if is_right else Attempt(None, "wrong answer")
        error = process.last_error()
    return Attempt(None, f"no answer: {error}" if error else "out of time")
