"""The grammar of BIF's blocks. Names stay as they are in flattened text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from peakbound_engine.formats.braces import Block, excerpt
from peakbound_engine.formats.source import Source

Names = tuple[str, ...]
# What introduces a list of numbers: a state of each parent, or a keyword.
Label = Names | str

TABLE, DEFAULT, FUNCTION = "table", "default", "function"

# Some writers leave out a property's semicolon, so the end of the line ends it too.
_PROPERTY = r"property\b[^;\n]*+"
_TYPE = re.compile(
    rf"(?:[\s;]*+{_PROPERTY})*+[\s;]*+type\s++discrete\s*+\[\s*+(\d{{1,9}})\s*+\]\s*+"
    rf"\{{([^{{}}]*+)\}}(?:[\s;]*+{_PROPERTY})*+[\s;]*+",
    re.IGNORECASE,
)
_STATEMENT = re.compile(
    r"[\s;]*+(?P<statement>\((?P<states>[^();]*+)\)(?P<row>[^;]*+)"
    r"|(?P<keyword>table|default)\b(?P<numbers>[^;]*+)"
    r"|property[ \t]++function[ \t=]++(?P<function>max|min|plus)\b[^;\n]*+"
    rf"|{_PROPERTY}|(?P<other>[^;]++)|\Z)",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    """A label, the text that follows it, and where that text begins."""

    label: Label
    text: str
    offset: int


def split_names(text: str, count: int) -> Names:
    """Commas are optional, but where spaces alone give too many names, only commas separate."""
    names = text.replace(",", " ").split()
    if len(names) > count and "," in text:
        names = [name for name in map(str.strip, text.split(",")) if name]
    return tuple(names)


def parse_states(source: Source, block: Block) -> Names:
    match = _TYPE.fullmatch(block.body)
    if not match:
        raise source.error(
            f"{excerpt(block.header)} must hold 'type discrete [ 2 ] {{ yes, no }};' or the like, "
            "and otherwise only properties.",
            block.offset,
        )
    count = int(match.group(1))
    states = split_names(match.group(2), count)
    if len(states) != count:
        cause = f"declares {count:,} states but lists {len(states):,}"
    elif not states:
        cause = "has no states"
    elif len(set(states)) < count:
        cause = "lists a state twice"
    else:
        return states
    raise source.error(f"{excerpt(block.header)} {cause}.", block.body_offset + match.start(2))


def parse_family(source: Source, block: Block, text: str) -> list[str]:
    """The child and then its parents, from `( C | P1, P2 )` or `( C P1 P2 )`."""
    children, bar, parents = text[1:-1].replace(",", " ").partition("|")
    names = children.split()
    if text[:1] + text[-1:] != "()" or not names or (bar and len(names) > 1):
        raise source.error(
            f"Expected 'probability ( child | parents )', found {excerpt(block.header)}.",
            block.offset,
        )
    return names + parents.split()


def parse_entries(source: Source, block: Block, parent_count: int) -> dict[Label, str]:
    """The text under each label of a probability block."""
    entries: dict[Label, str] = {}
    for label, text, offset in statements(source, block, parent_count):
        if label in entries:
            shown = label if isinstance(label, str) else f"({', '.join(label)})"
            raise source.error(f"{excerpt(block.header)} gives {excerpt(shown)} twice.", offset)
        entries[label] = text
    return entries


def statements(source: Source, block: Block, parent_count: int) -> Iterator[Statement]:
    end = block.body_offset + len(block.body)
    for match in _STATEMENT.finditer(source.text, block.body_offset, end):
        if match["states"] is not None:
            states = split_names(match["states"], parent_count)
            yield Statement(states, match["row"], match.start("row"))
        elif match["keyword"]:
            yield Statement(match["keyword"].lower(), match["numbers"], match.start("numbers"))
        elif match["function"]:
            yield Statement(FUNCTION, match["function"].lower(), match.start("function"))
        elif match["other"]:
            raise source.error(
                f"Expected '(states)', 'table' or 'default', found {excerpt(match['other'])}.",
                match.start("other"),
            )
