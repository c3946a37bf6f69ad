"""The path of a sweep through the bucket tree, and where a key keeps each variable's state."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakbound_engine.arrays import Flags, Integers
from peakbound_engine.inference.bound.buckets import Partition

Words = NDArray[np.uint64]


class Route(NamedTuple):
    """Exact subtrees are never entered: their messages already hold their exact sums."""

    # A variable when its subtree is entered, and its bitwise complement when it is left.
    events: Integers
    # By variable.
    parents: Integers
    child_counts: Integers
    sibling_ranks: Integers
    merges: Flags  # Whether its context forgets something, so that two arcs can meet in one entry.
    context_bits: Words  # The bits of a key that its context uses, word by word.
    words: Integers
    shifts: Words
    masks: Words


def _children_by_size(partition: Partition) -> list[list[int]]:
    """Small subtrees go first: what they find sharpens the priorities in the large ones."""
    count = len(partition.parents)
    children: list[list[int]] = [[] for _ in range(count)]
    subtree_sizes = [1] * count
    for variable, parent in enumerate(partition.parents[:-1]):
        if not partition.exact[variable]:
            children[parent].append(variable)
            subtree_sizes[parent] += subtree_sizes[variable]
    return [sorted(siblings, key=subtree_sizes.__getitem__) for siblings in children]


def _free_place(used: int, width: int) -> int:
    """The lowest run of `width` unused bits that lies within one word."""
    place = (~used & (used + 1)).bit_length() - 1
    while used >> place & ((1 << width) - 1) or place // 64 != (place + width - 1) // 64:
        place += 1
    return place


def plan_route(partition: Partition, sizes: Integers) -> Route:
    count, children = len(sizes), _children_by_size(partition)
    widths = [max(1, (size - 1).bit_length()) for size in sizes.tolist()]
    places, fields, contexts, ranks = [0] * count, [0] * count, [0] * count, [0] * count
    events, stack = [], [count - 1]
    while stack:
        variable = stack.pop()
        events.append(variable)
        if variable >= 0:
            contexts[variable] = sum(map(fields.__getitem__, partition.contexts[variable]))
            places[variable] = _free_place(contexts[variable], widths[variable])
            fields[variable] = ((1 << widths[variable]) - 1) << places[variable]
            stack += [~variable, *reversed(children[variable])]
            for rank, child in enumerate(children[variable]):
                ranks[child] = rank
    word_count = max(places) // 64 + 1
    packed = b"".join(context.to_bytes(8 * word_count, "little") for context in contexts)
    lengths = np.array([len(context) for context in partition.contexts])
    parents = np.array(partition.parents)
    return Route(
        np.array(events),
        parents,
        np.array([len(siblings) for siblings in children]),
        np.array(ranks),
        lengths <= lengths[parents],
        np.frombuffer(packed, "<u8").astype(np.uint64).reshape(count, word_count),
        np.array(places) // 64,
        np.array(places, np.uint64) % np.uint64(64),
        (2 ** np.array(widths) - 1).astype(np.uint64),
    )
