"""From what users call a network to the network itself."""

import os

from peakbound_api.conventions import EXAMPLE_PREFIX, STORED_PREFIX
from peakbound_engine.examples import load_example
from peakbound_engine.formats.reading import read_network
from peakbound_engine.network import Network

NetworkSource = Network | str | os.PathLike[str]


def load(source: NetworkSource) -> Network:
    """Read a BIF or UAI file, gzipped or not, or make a built-in such as "example:asia"."""
    if isinstance(source, Network):
        return source
    if isinstance(source, str) and source.startswith(EXAMPLE_PREFIX):
        return load_example(source.removeprefix(EXAMPLE_PREFIX)).network
    return read_network(source)


def is_name_on_server(source: str) -> bool:
    """Whether a server can find this network by itself."""
    return source.startswith((EXAMPLE_PREFIX, STORED_PREFIX)) and not os.path.exists(source)
