"""What brace-style formats share: comments, quoted names and `header { body }` blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from peakbound_engine.formats.source import Source
from peakbound_engine.network.variable import quoted

# A string may span lines only if it spans no statement, so a stray quote cannot swallow one.
_STRING_OR_COMMENT = r'"[^"\n]*+"|"[^"{};]*+"|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)'
_ESCAPE = "\x01"
_NEEDS_ESCAPE = re.compile(r"[\s,;|(){}\x01]")
_ESCAPED = re.compile("\x01([0-9a-f]{4})")


class Block(NamedTuple):
    """`header { body }`, and where in the text the header's first word and the body begin."""

    header: str
    body: str
    offset: int
    body_offset: int


def flattened(source: Source) -> Source:
    """The same lines without comments, and with each quoted string as one bare word.

    All punctuation that remains is syntax, so plain string methods can split the text.
    """

    def flatten(match: re.Match[str]) -> str:
        found = match.group()
        word = ""
        if found[0] == '"':
            word = _NEEDS_ESCAPE.sub(_escape, found[1:-1])
        elif found[1] == "*" and not found.endswith("*/", 2):
            raise source.error(
                "This comment is never closed. The file may be truncated.", match.start()
            )
        return f" {word} " + "\n" * found.count("\n")

    if '"' not in source.text and "/" not in source.text:
        return source
    return replace(source, text=re.sub(_STRING_OR_COMMENT, flatten, source.text))


def _escape(match: re.Match[str]) -> str:
    return f"{_ESCAPE}{ord(match.group()):04x}"


def has_escapes(source: Source) -> bool:
    """Whether `spelled` would change any word of this flattened text."""
    return _ESCAPE in source.text


def spelled(word: str) -> str:
    """A word of flattened text, as it stood between its quotes."""
    if _ESCAPE not in word:
        return word
    return _ESCAPED.sub(lambda match: chr(int(match.group(1), 16)), word)


def excerpt(text: str) -> str:
    """The first line of some flattened text, for a message."""
    return quoted(spelled(text.strip().partition("\n")[0]))


def blocks(source: Source) -> Iterator[Block]:
    """The outermost blocks of flattened text."""
    text, position = source.text, 0
    while (opening := text.find("{", position)) >= 0:
        header = text[position:opening].lstrip("; \t\n")
        offset = opening - len(header)
        closing = inner = opening
        while inner >= 0:  # Each inner opening brace claims one more closing brace.
            closing = text.find("}", closing + 1)
            if closing < 0:
                raise source.error(
                    f"The block {excerpt(header)} is never closed. The file may be truncated.",
                    offset,
                )
            inner = text.find("{", inner + 1, closing)
        yield Block(header, text[opening + 1 : closing], offset, opening + 1)
        position = closing + 1
    if rest := text[position:].lstrip("; \t\n").lstrip():
        raise source.error(
            f"Expected a block in braces after {excerpt(rest)}. The file may be truncated.",
            len(text) - len(rest),
        )
