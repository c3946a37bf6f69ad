"""The network that every other part works on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakbound_engine.arrays import Integers, starts_of
from peakbound_engine.errors import InvalidNetworkError, InvalidQueryError
from peakbound_engine.network.gate import Gate
from peakbound_engine.network.gate_checks import GateChecker
from peakbound_engine.network.structure import check_structure
from peakbound_engine.network.tables import TableChecker, Tables
from peakbound_engine.network.variable import (
    Variable,
    check_variables,
    frozen,
    listed,
    loose_form,
    loose_positions,
    quoted,
    suggestion,
)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Network:
    """Variables, and the tables and gates whose product is their joint distribution.

    If `normalised`, this is a Bayesian network: each variable is the child of one table or gate,
    there is no cycle, and each row has been divided by its sum, which changed no entry by more
    than `largest_adjustment`. The exact sum of a stored row of k entries is within
    1.5 * k * 2^-52 of one. Otherwise the tables are used as written, and there are no gates.

    The constructor checks and copies everything. The arrays are writable only because compiled
    kernels treat read-only arrays as another type: never write to them.
    """

    name: str
    variables: tuple[Variable, ...]
    sizes: Integers
    state_starts: Integers
    tables: Tables
    gates: tuple[Gate, ...]
    normalised: bool
    largest_adjustment: float

    def __init__(
        self,
        name: str,
        variables: Iterable[Variable],
        tables: Tables,
        gates: Iterable[Gate] = (),
        normalised: bool = True,
    ) -> None:
        variables = tuple(map(frozen, variables))
        check_variables(variables)
        sizes = np.array([len(variable.states) for variable in variables], np.int64)
        tables, table_adjustment = TableChecker(variables, sizes, normalised).checked(tables)
        gates, gate_adjustment = GateChecker(variables, sizes).checked(tuple(gates))
        if normalised:
            check_structure(variables, tables, gates)
        elif gates:
            raise InvalidNetworkError("Only a normalised (Bayesian) network may have gates.")
        vars(self).update(
            name=name,
            variables=variables,
            sizes=sizes,
            state_starts=starts_of(sizes),
            tables=tables,
            gates=gates,
            normalised=bool(normalised),
            largest_adjustment=max(table_adjustment, gate_adjustment),
        )

    @cached_property
    def content_hash(self) -> str:
        """The SHA-256 of everything but the name, in hexadecimal."""
        import hashlib  # Embedded queries never need these two, and start-up time matters.
        import json

        # The outline fixes the length of every array, so different networks give different bytes.
        families = [(gate.child, len(gate.parents)) for gate in self.gates]
        outline = [self.normalised, self.variables, len(self.tables.scope_starts), families]
        digest = hashlib.sha256(json.dumps(outline).encode())
        for array in (*self.tables, *(array for gate in self.gates for array in gate[1:])):
            digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).data)
        return digest.hexdigest()

    def index_of(self, name: str) -> int:
        """The position of a variable. Case and outer spaces are forgiven where one name fits."""
        index = self._positions.get(name)
        if index is None:
            index = self._loose_positions.get(loose_form(str(name)))
        if index is None:
            advice = suggestion(str(name), self._positions)
            raise InvalidQueryError(
                f"The network has no variable {quoted(str(name))}."
                + (advice or f" Its variables are {listed(list(self._positions))}.")
            )
        return index

    def state_index(self, variable_index: int, state_name: str) -> int:
        """The position of one of a variable's states, as forgiving as `index_of`."""
        name, states = self.variables[variable_index]
        index = self._state_positions[variable_index].get(state_name)
        if index is None:
            index = loose_positions(states).get(loose_form(str(state_name)))
        if index is None:
            raise InvalidQueryError(
                f"Variable {quoted(name)} has no state {quoted(str(state_name))}."
                f"{suggestion(str(state_name), states)} Use one of: {listed(states)}."
            )
        return index

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.variables)}

    @cached_property
    def _loose_positions(self) -> dict[str, int | None]:
        return loose_positions(self._positions)

    @cached_property
    def _state_positions(self) -> list[dict[str, int]]:
        shared = {
            states: {state: index for index, state in enumerate(states)}
            for states in {variable.states for variable in self.variables}
        }
        return [shared[variable.states] for variable in self.variables]

    def __repr__(self) -> str:
        counts = {
            "variable": len(self.variables),
            "table": len(self.tables.scope_starts) - 1,
            "gate": len(self.gates),
        }
        parts = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
        if not self.normalised:
            parts.append("not normalised")
        return f"<Network {self.name!r}: {', '.join(parts)}>"
