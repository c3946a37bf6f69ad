"""Switches one method off from outside. The product has no such options, and should have none.

`patch.object` raises if its attribute has gone, so a moved seam cannot pass for a useless method.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from peakbound_engine.inference.bound import guide
from peakbound_engine.inference.problem import Problem
from peakbound_engine.inference.question import Question
from peakbound_engine.inference.steps import PlanStep, ScoutStep
from peakbound_service.scheduling import marginals_inquiry, solver
from peakbound_service.scheduling.bounding import Bounding, Scouting
from peakbound_service.scheduling.evolving import Evolving
from peakbound_service.scheduling.exact import Planning
from peakbound_service.scheduling.jobs import Job
from peakbound_service.scheduling.sweeping import Sweeping


class Seam(NamedTuple):
    """`rework` makes the stand-in for an attribute from the original."""

    owner: object
    attribute: str
    rework: Callable[[Any], Any]


class Switch(NamedTuple):
    label: str
    seams: tuple[Seam, ...]
    tasks: tuple[str, ...] = ("evidence", "marginals", "mpe")
    can_prove: bool = True


def _idle(source: type) -> Seam:
    return Seam(source, "next_job", lambda _: lambda self: None)


def _unchanged(owner: type, method: str) -> Seam:
    return Seam(owner, method, lambda _: lambda self, *arguments: self)


def _planned_orders_only(next_job: Callable[[Scouting], Job]) -> Callable[[Scouting], Job | None]:
    """Scouting also makes the first guide, so it must still try the planner's own orders."""

    def next_planned_job(scouting: Scouting) -> Job | None:
        count = scouting.count
        for _ in range(2):  # It takes fresh and planned orders in turn.
            if not isinstance((job := next_job(scouting)).step, ScoutStep):
                return job
        scouting.count = count
        return None

    return next_planned_job


def _unmerged(plan_route: Callable[..., Any]) -> Callable[..., Any]:
    def plan_unmerged_route(*arguments: Any) -> Any:
        route = plan_route(*arguments)
        return route._replace(merges=np.zeros_like(route.merges))

    return plan_unmerged_route


# Planning goes on with min-fill and slicing. With no plans, contraction would be off as well.
_NO_ANNEALING = Seam(
    PlanStep, "run", lambda run: lambda step, workspace: run(replace(step, rounds=0), workspace)
)
_NO_CONTRACTION = (
    Seam(solver.Solver, "commits_to_contraction", lambda _: lambda *arguments: False),
    Seam(solver, "SOLVED_AT_ONCE_SECONDS", lambda _: -1.0),
)
_ONE_PASS = Seam(guide.Tuner, "tune", lambda tune: lambda tuner, _, stop: tune(tuner, 1, stop))
_ONE_BUNDLE = Seam(
    marginals_inquiry, "divide", lambda _: lambda question, whole, wanted: [[wanted.nonzero()[0]]]
)
_NO_SEARCH = (*map(_idle, (Planning, Scouting, Bounding, Sweeping)), *_NO_CONTRACTION)
_SUMS = ("evidence", "marginals")

SWITCHES = {
    "everything": Switch("Everything on", (), _SUMS),
    "both": Switch("Both: GA and search", (), ("mpe",)),
    "ga-alone": Switch("GA alone", _NO_SEARCH, ("mpe",), can_prove=False),
    "search-alone": Switch("Search alone", (_idle(Evolving),), ("mpe",)),
    "annealing": Switch("No annealing", (_NO_ANNEALING,)),
    "contraction": Switch("No exact contraction", _NO_CONTRACTION),
    # Explanations use neither lumping nor recognised gates.
    "lumping": Switch("No state lumping", (_unchanged(Problem, "_lumped"),), _SUMS),
    "gates": Switch("No gate recognition", (_unchanged(Question, "with_gates_found"),), _SUMS),
    "scouting": Switch(
        "No scouting of orders", (Seam(Scouting, "next_job", _planned_orders_only),)
    ),
    "tuning": Switch("No bound tuning", (_ONE_PASS,)),
    "mini-buckets": Switch("No larger mini-buckets", (_idle(Bounding),)),
    "merging": Switch("No merging in the sweep", (Seam(guide, "plan_route", _unmerged),)),
    "sweeps": Switch("No sweeps, but for each bound's short trial", (_idle(Sweeping),)),
    "ga": Switch("No genetic algorithm", (_idle(Evolving),), _SUMS),
    "groups": Switch("No splitting of targets into groups", (_ONE_BUNDLE,), ("marginals",)),
}


@contextmanager
def switched(switch: Switch) -> Iterator[None]:
    """This reaches an embedded client's workers, which are threads, but not a server's."""
    with ExitStack() as stack:
        for owner, attribute, rework in switch.seams:
            stack.enter_context(patch.object(owner, attribute, rework(getattr(owner, attribute))))
        yield
