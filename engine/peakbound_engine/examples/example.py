"""What a built-in name stands for."""

from typing import NamedTuple

from peakbound_engine.network import Network


class Example(NamedTuple):
    """A network, and findings that are possible in it. Textbook networks come with none."""

    network: Network
    evidence: dict[str, str]
