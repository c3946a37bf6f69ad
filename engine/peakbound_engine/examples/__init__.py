"""Built-in networks: textbook ones by name, and generated ones by family, sizes and seed."""

from peakbound_engine.examples.catalogue import EXAMPLE_NAMES, load_example
from peakbound_engine.examples.example import Example

__all__ = ["EXAMPLE_NAMES", "Example", "load_example"]
