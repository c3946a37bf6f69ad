"""Markdown tables on standard output, progress on standard error, and raw results on disk."""

import dataclasses
import json
import math
import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

RESULTS_FOLDER = Path(__file__).parent / "results"


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 100 <= abs(value) < math.inf else f"{value:.3g}"
    return str(value)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---", *["---:"] * (len(headings) - 1)], *rows):
        print(f"| {' | '.join(map(_cell, row))} |")
    print(flush=True)


def print_progress(*values: object) -> None:
    print(*map(_cell, values), file=sys.stderr, flush=True)


def geometric_mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return statistics.geometric_mean(listed) if listed else None


def save_results(name: str, results: object) -> None:
    """Called after every network, so that an interrupted run loses only the last."""
    RESULTS_FOLDER.mkdir(exist_ok=True)
    (RESULTS_FOLDER / f"{name}.json").write_text(json.dumps(results, default=dataclasses.asdict))


def exit_if_faulty(faults: Iterable[str]) -> None:
    if listed := list(faults):
        raise SystemExit("\n".join(["Faults:", *listed]))
