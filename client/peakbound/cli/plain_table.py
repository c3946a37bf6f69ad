"""An update as plain, aligned text."""

from collections.abc import Sequence

from peakbound.cli.rounding import logarithm_text, power_of_ten_text, probability_text
from peakbound.cli.wording import ending, printable, totals
from peakbound_engine.update import Marginals, Update

_BOUND_HEADINGS = ("lower", "upper", "estimate")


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
    return _aligned([("variable", "best state"), *rows], name_count=2)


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
