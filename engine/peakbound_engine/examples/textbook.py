"""Three small networks that most introductions use."""

from collections.abc import Sequence

from peakbound_engine.network import Network, NetworkBuilder

# A variable, its parents, and the chance of its first state in each row, last parent fastest.
_Family = tuple[str, Sequence[str], Sequence[float]]


def asia() -> Network:
    """Lauritzen and Spiegelhalter's chest clinic, with bnlearn's names."""
    families: list[_Family] = [
        ("asia", [], [0.01]),
        ("tub", ["asia"], [0.05, 0.01]),
        ("smoke", [], [0.5]),
        ("lung", ["smoke"], [0.1, 0.01]),
        ("bronc", ["smoke"], [0.6, 0.3]),
        ("either", ["lung", "tub"], [1, 1, 1, 0]),
        ("xray", ["either"], [0.98, 0.05]),
        ("dysp", ["bronc", "either"], [0.9, 0.8, 0.7, 0.1]),
    ]
    return _two_state_network("asia", ("yes", "no"), families)


def family_out() -> Network:
    """Charniak's guess at whether the family is home."""
    families: list[_Family] = [
        ("family-out", [], [0.15]),
        ("bowel-problem", [], [0.01]),
        ("light-on", ["family-out"], [0.6, 0.05]),
        ("dog-out", ["family-out", "bowel-problem"], [0.99, 0.9, 0.97, 0.3]),
        ("hear-bark", ["dog-out"], [0.7, 0.01]),
    ]
    return _two_state_network("family-out", ("true", "false"), families)


def burglary() -> Network:
    """Pearl's burglar alarm, with Russell and Norvig's numbers."""
    families: list[_Family] = [
        ("Burglary", [], [0.001]),
        ("Earthquake", [], [0.002]),
        ("Alarm", ["Burglary", "Earthquake"], [0.95, 0.94, 0.29, 0.001]),
        ("JohnCalls", ["Alarm"], [0.9, 0.05]),
        ("MaryCalls", ["Alarm"], [0.7, 0.01]),
    ]
    return _two_state_network("burglary", ("True", "False"), families)


def _two_state_network(name: str, states: Sequence[str], families: Sequence[_Family]) -> Network:
    builder = NetworkBuilder(name)
    for child, parents, chances in families:
        # Rounding gives the double that a file would: 1 - 0.9 is not 0.1.
        builder.add(child, states, [(chance, round(1 - chance, 3)) for chance in chances], parents)
    return builder.build()
