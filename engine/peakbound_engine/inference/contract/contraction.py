"""An exact solver for one graph and tree, to be run on any number of slices."""

from typing import NamedTuple

import numpy as np

from peakbound_engine.arrays import Flags, Floats, Integers
from peakbound_engine.inference.contract import machine
from peakbound_engine.inference.contract.addresses import Addresses, assign_addresses
from peakbound_engine.inference.contract.nest import BLOCK_LENGTH, MOST_AXES, NEST_ROWS
from peakbound_engine.inference.contract.products import OFFSET_LISTS, TILE_LENGTH, TILE_ROWS
from peakbound_engine.inference.contract.program import NARROW, WIDE, Program, compile_program
from peakbound_engine.inference.contract.store import Store
from peakbound_engine.inference.graph import Graph
from peakbound_engine.inference.offsets import walk_room
from peakbound_engine.inference.plan.tree import Tree
from peakbound_engine.work import StepCancelledError

NEVER_STOP = np.zeros(1, np.bool_)


class Layout(NamedTuple):
    """A compiled program with its addresses: all that is known before any memory is taken."""

    graph: Graph
    maximises: bool
    program: Program
    addresses: Addresses
    room_length: int

    @property
    def byte_count(self) -> int:
        return 8 * self.addresses.length + 4 * OFFSET_LISTS * self.room_length


def side_by_side(layout: Layout, lanes: int) -> Layout:
    """The same sum, with no fixed variables, for several rows of evidence at once."""
    program, addresses = layout.program, layout.addresses
    axes = program.axes.copy()
    axes[WIDE:] *= lanes
    program = program._replace(axes=axes, entries=program.entries * lanes, lanes=lanes)
    length = addresses.packing_start * lanes
    addresses = addresses._replace(
        starts=addresses.starts * lanes, packing_start=length, length=length
    )
    return layout._replace(program=program, addresses=addresses, room_length=addresses.longest_walk)


def lay_out(graph: Graph, tree: Tree, fixed: Flags, wanted: Flags, maximises: bool) -> Layout:
    program = compile_program(graph, tree, fixed, wanted)
    addresses = assign_addresses(program, len(graph.scope_starts) - 1, maximises)
    walk = walk_room(addresses.longest_walk, int(graph.sizes.max(initial=1)))
    room_length = max(walk, addresses.longest_list) + BLOCK_LENGTH
    return Layout(graph, maximises, program, addresses, room_length)


class Slice(NamedTuple):
    """The exact result for one state of the fixed variables. Logs are off by at most `rounding`."""

    log_total: float
    rounding: float
    # For a sum, the mass of each wanted state. For a maximum, a state that reaches it.
    log_masses: Floats | None
    peak: Integers | None


_NOTHING = Slice(-np.inf, 0.0, None, None)


class Contraction:
    """Keeps the products that no fixed variable affects from one slice to the next."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        count = len(layout.program.entries)
        self.store = Store(
            np.empty(layout.addresses.length),
            layout.addresses.starts,
            np.zeros(count, np.int64),
            np.zeros(count, np.int64),
            np.zeros(count, np.bool_),
            np.zeros(count),
            np.zeros(count),
            np.empty((OFFSET_LISTS, layout.room_length), np.uint32),
            np.empty((TILE_ROWS + 1, TILE_LENGTH)),
            np.empty((NEST_ROWS, MOST_AXES), np.int64),
        )
        self._leaves = len(layout.graph.scope_starts) - 1
        self._first_stale = self._leaves + 1
        self._is_possible = machine.load_tables(
            layout.graph, layout.program, self.store, layout.maximises
        )

    def solve(self, states: Integers, stop: Flags = NEVER_STOP) -> Slice:
        """`states` holds the state of each fixed variable, and -1 for the others."""
        graph, maximises, program, *_ = self._layout
        machine.fix_states(graph, self.store, states)
        if not self._is_possible or not self.run(stop):
            return _NOTHING
        self._first_stale = program.first_varying
        log_masses = np.empty(graph.state_starts[-1])
        log_total, rounding = machine.read_masses(graph, program, self.store, states, log_masses)
        if not maximises:
            return Slice(log_total, rounding, log_masses, None)
        peak = states.copy()
        machine.trace_peak(program, self.store, self._leaves, peak)
        return Slice(log_total, rounding, None, peak)

    def run(self, stop: Flags) -> bool:
        """Compute the products. Returns False as soon as one shows that the total is zero."""
        _, maximises, program, *_ = self._layout
        tensor, after_matrix = self._first_stale, False
        while True:
            tensor = machine.run_until_matrix(
                program, self.store, tensor, after_matrix, maximises, stop
            )
            if tensor == machine.STOPPED:
                raise StepCancelledError
            if tensor < 0:
                return tensor == machine.FINISHED
            self._multiply_on_blas(tensor)
            after_matrix = True

    def _multiply_on_blas(self, tensor: int) -> None:
        program, values = self._layout.program, self.store.values
        free, matrices = self._layout.addresses.packing_start, []
        for side in (NARROW, WIDE):
            start, *shape, sums_last = machine.pack_operand(program, self.store, tensor, side, free)
            matrix = values[start : start + shape[0] * shape[1] * shape[2]].reshape(shape)
            matrices.append(matrix if sums_last == (side == NARROW) else matrix.mT)
            free += matrix.size
        narrow, wide = matrices
        start = self.store.starts[tensor]
        result = values[start : start + program.entries[tensor]]
        np.matmul(narrow, wide, out=result.reshape(len(wide), narrow.shape[1], -1))
