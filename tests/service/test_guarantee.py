"""Every update of every task holds the truth and never widens, whatever happens to the reports."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from brute_force import Truth, holds_log10
from peakbound_engine.errors import ImpossibleEvidenceError
from peakbound_engine.inference import question
from peakbound_engine.inference.plan import planner
from peakbound_engine.query import Query, Task
from peakbound_engine.update import Status
from peakbound_engine.work import Workspace
from peakbound_service.scheduling import (
    bounding,
    evolving,
    exact,
    groups,
    jobs,
    sampling,
    solver,
    sweeping,
)
from peakbound_service.scheduling.jobs import Budget
from peakbound_service.scheduling.opening import open_inquiry
from random_networks import FAMILIES, random_evidence, seeds

TINY_LIMITS = [
    (solver, "SOLVED_AT_ONCE_SECONDS", 0.0),
    (bounding, "FIRST_BITS", 1.0),
    (bounding, "_MORE_BITS", 0.5),
    (bounding, "TRIAL_BEAM", 1),
    (sweeping, "FIRST_BEAM", 1),
    (sampling, "FIRST_BEAM", 1),
    (sweeping, "_GROWTH", 2.0),
    (sweeping, "_FIRST_SECONDS_PER_ENTRY", 1e-3),
    (sweeping, "_SHORTEST_SPLIT_SECONDS", 0.0),
    (exact, "_SHORTEST_SLICE_SECONDS", 0.0),
    (exact, "_LONGEST_PLAN_SECONDS", 1e-5),
    (planner, "_CACHED_ENTRIES", 4.0),
    (planner, "_FREE_OVERHEAD", 9.0),
    (groups, "SET_UP_SECONDS", 0.0),
    (groups, "_MOST_EXTRA_LINKS", 4),
    (evolving, "_MOST_GENERATIONS", 2),
    (jobs, "HAND_OVER_SECONDS", 0.0),
    (groups, "_COST_OF_POSTERIORS", 0.0),
    (question, "_LARGEST_EXPANDED_GATE", 16),
]
MOST_STEPS = 1500


@pytest.fixture
def tiny_limits(monkeypatch):
    for module, name, value in TINY_LIMITS:
        monkeypatch.setattr(module, name, value)


def unreliable_updates(network, query, random, seen):
    """Run a query on workers whose reports come late, twice, or not until the step is run again."""
    budget = Budget(int(random.integers(1, 5)), 1e3, 2**24, query.seed)
    inquiry, running, finished = open_inquiry(network, query, budget), [], []
    workspace = Workspace()
    seconds = 0.01
    for sequence in range(MOST_STEPS):
        while len(running) < budget.worker_count and (job := inquiry.next_job()):
            running.append(job)
        yield inquiry.update(sequence, 0.0, status := inquiry.status())
        if status is not Status.RUNNING:
            return
        if not running and inquiry.has_put_off_work():
            continue
        job = running.pop(random.integers(len(running)))
        report, fate = job.step.run(workspace), random.random()
        note(job.step, report, seen)
        if fate < 0.15:
            running.append(job)
        elif job.is_wanted or fate < 0.6:
            job.finish(report, seconds)
            finished.append((job, report))
        else:
            job.release()
        if finished and fate > 0.85:
            job, report = finished[random.integers(len(finished))]
            job.finish(report, seconds)
    pytest.fail("The query did not end.")


def note(step, report, seen):
    kind = type(step).__name__.replace("Scout", "Bound")
    seen[kind] += 1
    seen[f"{kind} in a cluster"] += bool(getattr(step, "assignment", ()))
    seen["mini-buckets"] += kind == "BoundStep" and report.level_count > 1
    if kind == "SweepStep":
        seen["dropped entries"] += report.report.upper - report.report.lower > 1e-6


def intervals_of(update):
    found = {"evidence": update.log10_evidence, "best": update.log10_best}
    for name, states in (update.marginals or {}).items():
        found |= {(name, state): interval for state, interval in states.items()}
    return {key: interval for key, interval in found.items() if interval is not None}


def check_truth(update, truth, query):
    if update.log10_evidence:
        assert holds_log10(update.log10_evidence, truth.total)
    for name, states in update.marginals.items() if update.marginals and truth.total else ():
        for state, value in truth.posterior(name).items():
            assert Fraction(states[state].lower) <= value <= Fraction(states[state].upper)
    if update.log10_best:
        check_explanations(update, truth, query)


def check_explanations(update, truth, query):
    names = list(query.targets) or [variable.name for variable in truth.network.variables]
    masses = truth.masses(names)
    ranked = sorted(masses.values(), reverse=True)
    keys = [tuple(found.assignment[name] for name in names) for found in update.explanations]
    assert holds_log10(update.log10_best, ranked[0] if ranked else Fraction(0))
    assert len(set(keys)) == len(keys) <= query.top
    for rank, (key, found) in enumerate(zip(keys, update.explanations, strict=True)):
        assert holds_log10(found.log10_probability, masses[key])
        assert holds_log10(found.log10_posterior, masses[key] / truth.total)
        assert isinstance(found.proved, bool)  # JSON refuses NumPy's.
        if found.proved and not (query.separate and rank):
            assert abs(masses[key] / ranked[rank] - 1) < 1e-6
    if update.status is Status.EXACT:
        assert all(found.proved for found in update.explanations)
        assert query.separate or len(keys) == min(query.top, len(ranked))


def check_stream(updates, truth, query):
    previous = explanations = None
    for update in updates:
        intervals = intervals_of(update)
        if intervals != previous or update.explanations != explanations:
            check_truth(update, truth, query)
        for key, (lower, upper, estimate) in intervals.items():
            assert estimate is None or lower <= estimate <= upper
            assert previous is None or previous[key].lower <= lower <= upper <= previous[key].upper
        previous, explanations = intervals, update.explanations
    check_truth(update, truth, query)
    assert update.status is Status.EXACT
    assert all(interval.upper - interval.lower < 1e-6 for interval in intervals.values())


def check_seed(family, kind, seed, seen):
    random = np.random.default_rng(seed)
    network = family(random)
    evidence, names = random_evidence(random, network), [name for name, _ in network.variables]
    targets = random.permutation(names)[: random.integers(1, 4)].tolist() if "named" in kind else []
    task, top = Task(kind.split()[-1]), int(random.choice([2, 5, 40])) if "top" in kind else 1
    query = Query(
        task, evidence, targets, tolerance=0, seed=seed, top=top, separate="separate" in kind
    )
    truth, updates = Truth(network, evidence), unreliable_updates(network, query, random, seen)
    try:
        if truth.total:
            check_stream(updates, truth, query)
        else:
            with pytest.raises(ImpossibleEvidenceError):
                check_stream(updates, truth, query)
    except BaseException as error:
        error.add_note(f"The seed was {seed}.")
        raise


KINDS = ["evidence", "marginals", "named marginals", "mpe", "top mpe", "separate top mpe"]
KINDS += ["named map", "top named map"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.usefixtures("tiny_limits")
def test_every_update_holds_the_truth_under_tiny_limits(kind, monkeypatch):
    seen = Counter()
    for family in FAMILIES:
        for seed in seeds(9):
            # What contraction seems to cost decides which methods get to finish the query.
            monkeypatch.setattr(exact, "SECONDS_PER_COST", [1e-6, 1e-4, 1e3][seed % 3])
            check_seed(family, kind, seed, seen)
    expected = [
        "mini-buckets",
        "dropped entries",
        "SweepStep in a cluster",
        "ContractStep in a cluster",
    ]
    assert [event for event in expected if not seen[event]] == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_update_holds_the_truth_under_the_usual_limits(family, kind):
    for seed in seeds(10):
        check_seed(family, kind, 1_000_000 + seed, Counter())
