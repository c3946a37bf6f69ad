"""An update as plain, aligned text."""

from collections.abc import Mapping, Sequence

from peakbound.cli.rounding import logarithm_text, power_of_ten_text, probability_text
from peakbound.cli.wording import ending, printable, totals
from peakbound_engine.update import Marginals, Update

_BOUND_HEADINGS = ("lower", "upper", "estimate")
_MOST_DIFFERENCES = 6


def plain_table(update: Update) -> list[str]:
    blocks = [
        _marginal_lines(update.marginals) if update.marginals else [],
        explanation_lines(update),
        total_lines(update),
    ]
    return [*(line for block in blocks if block for line in (*block, "")), ending(update)]


def explanation_lines(update: Update) -> list[str]:
    if update.explanations is None:
        return []
    if not update.explanations:
        return ["No explanation has been found yet."]
    assignment = update.explanations[0].assignment
    rows = [(printable(variable), printable(state)) for variable, state in assignment.items()]
    return [
        *_aligned([("variable", "best state"), *rows], name_count=2),
        "",
        *ranking_lines(update),
    ]


def ranking_lines(update: Update) -> list[str]:
    """Each explanation's probability given the evidence, and what sets it apart from the best."""
    if not update.explanations:
        return []
    best = update.explanations[0].assignment
    rows = [("rank", "proved", "P(it | evidence)", "differs from the best in")]
    for rank, explanation in enumerate(update.explanations, 1):
        lower, upper, _ = power_of_ten_text(explanation.log10_posterior)
        proved, changes = (
            "yes" if explanation.proved else "no",
            _differences(explanation.assignment, best),
        )
        rows.append((str(rank), proved, f"{lower} to {upper}", changes))
    return _aligned([row if len(rows) > 2 else row[:3] for row in rows], name_count=4)


def _differences(assignment: Mapping[str, str], best: Mapping[str, str]) -> str:
    changes = [f"{name}={state}" for name, state in assignment.items() if state != best[name]]
    hidden = len(changes) - _MOST_DIFFERENCES
    return printable(", ".join(changes[:_MOST_DIFFERENCES])) + f" and {hidden} more" * (hidden > 0)


def total_lines(update: Update) -> list[str]:
    rows: list[Sequence[str]] = []
    for name, interval in totals(update).items():
        rows += [(name, *power_of_ten_text(interval)), ("  its log10", *logarithm_text(interval))]
    if not rows:
        return []
    column_count = 4 if any(row[-1] for row in rows) else 3
    return _aligned([row[:column_count] for row in [("", *_BOUND_HEADINGS), *rows]], name_count=1)


def _marginal_lines(marginals: Marginals) -> list[str]:
    rows = [
        (printable(variable), printable(state), *probability_text(interval))
        for variable, states in marginals.items()
        for state, interval in states.items()
    ]
    return _aligned([("variable", "state", *_BOUND_HEADINGS), *rows], name_count=2)


def _aligned(rows: Sequence[Sequence[str]], name_count: int) -> list[str]:
    """The first columns hold names and are set left; the rest hold numbers and are set right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    template = "  ".join(
        f"{{:{'<' if index < name_count else '>'}{width}}}" for index, width in enumerate(widths)
    )
    return [template.format(*row).rstrip() for row in rows]
