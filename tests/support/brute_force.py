"""Exact rational answers by enumeration, which share no code with the engine."""

import itertools
import math
from decimal import Context, Decimal
from fractions import Fraction

_PRECISE = Context(prec=60, Emin=-999_999, Emax=999_999)


def log10(value):
    """To 60 digits. Comparing it with a float is exact."""
    if value == 0:
        return Decimal("-Infinity")
    return _PRECISE.log10(_PRECISE.divide(Decimal(value.numerator), Decimal(value.denominator)))


def holds_log10(interval, value):
    return Decimal(interval.lower) <= log10(value) <= Decimal(interval.upper)


def _scaled(row):
    row = [Fraction(entry) for entry in row]
    return [entry / sum(row) for entry in row]


def _table_factor(network, table):
    scope = network.tables.scope_of(table).tolist()
    values = [Fraction(value) for value in network.tables.values_of(table).ravel().tolist()]
    if network.normalised:
        size = int(network.sizes[scope[-1]])
        rows = (values[start : start + size] for start in range(0, len(values), size))
        values = [entry for row in rows for entry in _scaled(row)]
    keys = itertools.product(*(range(network.sizes[variable]) for variable in scope))
    return scope, dict(zip(keys, values, strict=True))


def _gate_factor(network, gate):
    """By the definition: the chance of at most a level is the product over the causes."""
    sizes = network.sizes[gate.parents].tolist()
    starts = [sum(sizes[:place]) for place in range(len(sizes))]
    effects, table = [_scaled(row) for row in gate.effects.tolist()], {}
    for key in itertools.product(*map(range, sizes)):
        rows = [_scaled(gate.leak.tolist())]
        rows += [effects[start + state] for start, state in zip(starts, key, strict=True)]
        for level, state in enumerate(gate.ranking.tolist()):
            at_most, below = (
                math.prod(sum(row[:end]) for row in rows) for end in (level + 1, level)
            )
            table[*key, state] = at_most - below
    return [*gate.parents.tolist(), gate.child], table


class Truth:
    """`weights` has every possible complete state that agrees with the evidence."""

    def __init__(self, network, evidence):
        self.network = network
        tables = range(len(network.tables.scope_starts) - 1)
        factors = [_table_factor(network, table) for table in tables]
        factors += [_gate_factor(network, gate) for gate in network.gates]
        self.weights = {
            (): math.prod((table[()] for scope, table in factors if not scope), start=Fraction(1))
        }
        for index, (name, states) in enumerate(network.variables):
            choices = [states.index(evidence[name])] if name in evidence else range(len(states))
            ready = [factor for factor in factors if max(factor[0], default=-1) == index]
            self._extend(choices, ready)
        self.total = sum(self.weights.values(), Fraction(0))

    def _extend(self, choices, factors):
        extended = {}
        for (partial, weight), choice in itertools.product(self.weights.items(), choices):
            state = (*partial, choice)
            entries = (table[tuple(state[v] for v in scope)] for scope, table in factors)
            if product := math.prod(entries, start=weight):
                extended[state] = product
        self.weights = extended

    def masses(self, names):
        """The mass of each possible joint state of these variables, keyed by state names."""
        indices, masses = [self.network.index_of(name) for name in names], {}
        for state, weight in self.weights.items():
            key = tuple(self.network.variables[index].states[state[index]] for index in indices)
            masses[key] = masses.get(key, 0) + weight
        return masses

    def posterior(self, name):
        masses = self.masses([name])
        states = self.network.variables[self.network.index_of(name)].states
        return {state: masses.get((state,), 0) / self.total for state in states}
