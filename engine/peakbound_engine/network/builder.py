"""Building a network from names and nested lists, or from bare factors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from peakbound_engine.arrays import Floats
from peakbound_engine.errors import InvalidNetworkError
from peakbound_engine.network.gate import Gate
from peakbound_engine.network.model import Network
from peakbound_engine.network.runs import as_floats, as_integers, first_true
from peakbound_engine.network.tables import Tables
from peakbound_engine.network.variable import Variable, numbered_variables, quoted, suggestion

_NO_YES = ("no", "yes")


class _Family(NamedTuple):
    """Parents stay names until the end, so that variables may be added in any order."""

    parents: Sequence[str]
    distribution: Floats | Callable[[int, list[int]], Gate]
    # How many states a gate takes each parent to have. Its flat rows would hide a mix-up.
    parent_sizes: Sequence[int] = ()


class NetworkBuilder:
    """Collects the variables of a Bayesian network, in any order, each with its distribution.

    >>> builder = NetworkBuilder("lawn").add("rain", ["no", "yes"], [0.8, 0.2])
    >>> builder.add_noisy_or("wet", {"rain": 0.9}, leak=0.1).build()
    <Network 'lawn': 2 variables, 1 table, 1 gate>

    Gates take the first state of every variable as absent, false or lowest.
    """

    def __init__(self, name: str = "network") -> None:
        self._name = name
        self._variables: list[Variable] = []
        self._families: list[_Family] = []

    def add(
        self, name: str, states: Sequence[str], table: ArrayLike, parents: Sequence[str] = ()
    ) -> Self:
        """`table` has an axis per parent and then the variable's own, or is a list of rows."""
        return self._add(name, states, _Family(parents, as_floats(table, f"The table of {name!r}")))

    def add_noisy_or(
        self,
        name: str,
        strengths: Mapping[str, float],
        leak: float = 0.0,
        states: Sequence[str] = _NO_YES,
    ) -> Self:
        """`strengths` gives each parent's chance of turning this variable on by itself."""
        make = partial(Gate.noisy_or, strengths=list(strengths.values()), leak=leak)
        return self._add(name, states, _Family(list(strengths), make, [2] * len(strengths)))

    def add_noisy_max(
        self,
        name: str,
        states: Sequence[str],
        effects: Mapping[str, ArrayLike],
        leak: ArrayLike | None = None,
    ) -> Self:
        """`effects` has, for each state of each parent, the distribution that it alone gives."""
        size = len(states)
        blocks = [np.empty((0, size))]
        for parent, rows in effects.items():
            blocks.append(as_floats(rows, f"The effects of {parent!r} on {name!r}"))
            if blocks[-1].shape[1:] != (size,):
                raise InvalidNetworkError(
                    f"The effects of {parent!r} on {name!r} have the wrong size: shape "
                    f"{blocks[-1].shape}, where each parent state needs a row of {size}."
                )
        leak_row = np.eye(1, size)[0] if leak is None else as_floats(leak, f"The leak of {name!r}")

        def make(child: int, parents: list[int]) -> Gate:
            return Gate(child, np.array(parents), np.concatenate(blocks), leak_row, np.arange(size))

        return self._add(name, states, _Family(list(effects), make, list(map(len, blocks[1:]))))

    def add_maximum(
        self, name: str, parents: Sequence[str], states: Sequence[str] = _NO_YES
    ) -> Self:
        """The highest of the parents' states. With two states this is OR."""
        make = partial(Gate.maximum, size=len(states))
        return self._add(name, states, _Family(parents, make, [len(states)] * len(parents)))

    def add_minimum(
        self, name: str, parents: Sequence[str], states: Sequence[str] = _NO_YES
    ) -> Self:
        """The lowest of the parents' states. With two states this is AND."""
        make = partial(Gate.minimum, size=len(states))
        return self._add(name, states, _Family(parents, make, [len(states)] * len(parents)))

    def build(self) -> Network:
        positions = {variable.name: index for index, variable in enumerate(self._variables)}
        factors, gates = [], []
        for child, (parent_names, distribution, parent_sizes) in enumerate(self._families):
            name = self._variables[child].name
            parents = [_position(parent, name, positions) for parent in parent_names]
            if callable(distribution):
                self._check_parent_sizes(name, parents, parent_sizes)
                gates.append(distribution(child, parents))
            else:
                shape = [len(self._variables[index].states) for index in (*parents, child)]
                _check_shape(distribution, shape, f"The table of {name!r}")
                factors.append(([*parents, child], distribution))
        return Network(self._name, self._variables, Tables.pack(factors), gates)

    def _check_parent_sizes(self, name: str, parents: list[int], sizes: Sequence[int]) -> None:
        for index, size in zip(parents, sizes, strict=True):
            parent, states = self._variables[index]
            if len(states) != size:
                raise InvalidNetworkError(
                    f"Gate {name!r} is written for a parent {parent!r} with {size} states, "
                    f"but that variable has {len(states)}."
                )

    def _add(self, name: str, states: Sequence[str], family: _Family) -> Self:
        for names in (states, family.parents):
            if isinstance(names, str):
                raise InvalidNetworkError(
                    f"The states and parents of {name!r} must be lists of names; got {names!r}."
                )
        self._variables.append(Variable(name, tuple(states)))
        self._families.append(family._replace(parents=tuple(family.parents)))
        return self


def network_from_factors(
    sizes: Sequence[int],
    factors: Sequence[tuple[Sequence[int], ArrayLike]],
    name: str = "network",
    normalised: bool = False,
) -> Network:
    """A product of (scope, values) factors, with variables and states named "0", "1", ...

    With `normalised`, each factor is the conditional table of the last variable in its scope.
    """
    counts = as_integers(sizes, "The sizes")
    if (index := first_true(counts < 1)) is not None:
        raise InvalidNetworkError(
            f"Variable {index} has {counts[index]} states; it needs 1 or more."
        )
    network = Network(
        name, numbered_variables(counts.tolist()), Tables.pack(factors), (), normalised
    )
    for table, (_, values) in enumerate(factors):
        _check_shape(values, counts[network.tables.scope_of(table)].tolist(), f"Table {table}")
    return network


def _position(parent: str, child: str, positions: Mapping[str, int]) -> int:
    if parent not in positions:
        raise InvalidNetworkError(
            f"Variable {child!r} has the parent {quoted(str(parent))}, which was never added."
            + suggestion(str(parent), map(str, positions))
        )
    return positions[parent]


def _check_shape(values: ArrayLike, shape: list[int], what: str) -> None:
    """A transposed table has the right number of entries, so only its shape gives it away."""
    found = list(np.shape(values))
    is_flat, is_rows = len(found) < 2, len(found) == 2 and found[1:] == shape[-1:]
    if not (is_flat or is_rows or found == shape):
        raise InvalidNetworkError(
            f"{what} has the wrong size: shape {tuple(found)} where {tuple(shape)} is needed."
        )
