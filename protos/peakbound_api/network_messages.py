"""Networks to and from their messages."""

from collections.abc import Iterable

import numpy as np
from google.protobuf.internal.containers import RepeatedScalarFieldContainer

from peakbound_api.v1 import network_pb2
from peakbound_engine.arrays import Floats
from peakbound_engine.network import Gate, Network, Tables, Variable

_VALUES_PER_BATCH = 65_536


def fill_doubles(field: RepeatedScalarFieldContainer[float], values: Floats) -> None:
    # Protobuf reads a list twice as fast as an array, but a list takes four times the memory.
    for start in range(0, len(values), _VALUES_PER_BATCH):
        field.extend(values[start : start + _VALUES_PER_BATCH].tolist())


def variables_to_messages(variables: Iterable[Variable]) -> list[network_pb2.Variable]:
    return [network_pb2.Variable(name=name, states=states) for name, states in variables]


def variables_from_messages(messages: Iterable[network_pb2.Variable]) -> list[Variable]:
    return [Variable(message.name, tuple(message.states)) for message in messages]


def network_to_message(network: Network) -> network_pb2.NetworkDefinition:
    message = network_pb2.NetworkDefinition(
        display_name=network.name,
        variables=variables_to_messages(network.variables),
        unnormalised=not network.normalised,
    )
    for index in range(len(network.tables.scope_starts) - 1):
        table = message.tables.add(variable_indices=network.tables.scope_of(index).tolist())
        fill_doubles(table.values, network.tables.values_of(index))
    for gate in network.gates:
        message.gates.add(
            child_index=gate.child,
            parent_indices=gate.parents.tolist(),
            effects=gate.effects.ravel().tolist(),
            leak_probabilities=gate.leak.tolist(),
            state_indices=gate.ranking.tolist(),
        )
    return message


def network_from_message(message: network_pb2.NetworkDefinition) -> Network:
    factors = [(table.variable_indices, np.array(table.values)) for table in message.tables]
    variables = variables_from_messages(message.variables)
    return Network(
        message.display_name or "network",
        variables,
        Tables.pack(factors),
        [_gate_from_message(gate, variables) for gate in message.gates],
        normalised=not message.unnormalised,
    )


def _gate_from_message(message: network_pb2.Gate, variables: list[Variable]) -> Gate:
    """Whatever does not fit is passed on as it is, for `Network` to refuse by name."""
    child = message.child_index
    level_count = len(variables[child].states) if 0 <= child < len(variables) else 0
    effects = np.array(message.effects, np.float64)
    if level_count and len(effects) % level_count == 0:
        effects = effects.reshape(-1, level_count)
    return Gate(
        child,
        np.array(message.parent_indices, np.int64),
        effects,
        np.array(message.leak_probabilities, np.float64),
        np.array(message.state_indices or range(level_count), np.int64),
    )
