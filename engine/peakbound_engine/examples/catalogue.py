"""From a built-in's name to its network."""

from collections.abc import Callable

import numpy as np

from peakbound_engine.errors import InvalidNetworkError
from peakbound_engine.examples import generated, textbook
from peakbound_engine.examples.example import Example
from peakbound_engine.network.variable import loose_form, quoted, suggestion

_MOST_OF_A_KIND = 200_000

_TEXTBOOK = {
    "asia": textbook.asia,
    "family-out": textbook.family_out,
    "burglary": textbook.burglary,
}
# Each family's maker, the fields of its names, and a sample of their values.
_FAMILIES: dict[str, tuple[Callable[..., Example], str, str]] = {
    "skewed": (generated.skewed, "VARIABLES-PARENTS-ALPHA-SEED", "300-4-0.2-1"),
    "faults": (generated.faults, "FAULTS-SENSORS-PARENTS-SEED", "150-300-4-1"),
    "diagnosis": (
        generated.diagnosis,
        "CAUSES-FINDINGS-MAXPARENTS-POSITIVES-SEED",
        "600-4000-100-20-1",
    ),
}
# The type and range of every field that is not a count from one.
_RANGES: dict[str, tuple[type[float], float, float]] = {
    "ALPHA": (float, 0.001, 1000),
    "POSITIVES": (int, 0, _MOST_OF_A_KIND),
    "SEED": (int, 0, 2**63 - 1),
}

EXAMPLE_NAMES = (*_TEXTBOOK, *(f"{family}-{sample}" for family, (*_, sample) in _FAMILIES.items()))


def load_example(name: str) -> Example:
    """Build a textbook network, or generate one: the same name always gives the same example."""
    name = loose_form(name)
    if name in _TEXTBOOK:
        return Example(_TEXTBOOK[name](), {})
    family, *words = name.split("-")
    if family not in _FAMILIES:
        forms = [*_TEXTBOOK, *(f"{known}-{form}" for known, (_, form, _) in _FAMILIES.items())]
        raise InvalidNetworkError(
            f"There is no example {quoted(name)}.{suggestion(name, EXAMPLE_NAMES)} "
            f"Use one of: {', '.join(forms)}."
        )
    make, form, sample = _FAMILIES[family]
    fields = form.split("-")
    if len(words) != len(fields):
        raise InvalidNetworkError(
            f"Example {quoted(name)} must have the form {family}-{form}, such as {family}-{sample}."
        )
    *sizes, seed = (_parse_field(name, *pair) for pair in zip(fields, words, strict=True))
    return make(name, np.random.default_rng(int(seed)), *sizes)


def _parse_field(name: str, field: str, word: str) -> float:
    kind, lowest, highest = _RANGES.get(field, (int, 1, _MOST_OF_A_KIND))
    try:
        value = kind(word)
    except ValueError:
        value = np.nan
    if not lowest <= value <= highest:
        raise InvalidNetworkError(
            f"In example {quoted(name)}, {field} must be a {'whole ' * (kind is int)}number "
            f"from {lowest:,} to {highest:,}; got {quoted(word)}."
        )
    return value
