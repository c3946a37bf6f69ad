"""The text of a file, and errors that point into it."""

import gzip
import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from peakbound_engine.errors import InvalidInputError

FilePath = str | os.PathLike[str]

LARGEST_TEXT_BYTES = 256 * 2**20
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    """A file's text, with every line ended by a line feed, and the class of its errors."""

    path: Path
    text: str
    error_class: type[InvalidInputError]

    @classmethod
    def read(cls, path: FilePath, error_class: type[InvalidInputError]) -> Self:
        """Read UTF-8 text, gzipped or not."""
        try:
            text = _read_bytes(path, error_class).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise error_class(
                f"{path}, line {line}: The file is not UTF-8 text. Save it as UTF-8."
            ) from error
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        source = cls(Path(path), text, error_class)
        if not text or text.isspace():
            raise source.error("The file is empty.")
        return source

    @property
    def suffix(self) -> str:
        """The extension in lower case, looking past `.gz`."""
        return self._unzipped_path().suffix.lower()

    @property
    def stem(self) -> str:
        return self._unzipped_path().stem

    def error(self, cause: str, offset: int | None = None) -> InvalidInputError:
        """An error that names the file and, given an offset into the text, the line."""
        return self.error_class(f"{self.place(offset)}: {cause}")

    def place(self, offset: int | None) -> str:
        if offset is None:
            return str(self.path)
        line = self.text.count("\n", 0, offset) + 1
        return f"{self.path}, line {line}"

    def _unzipped_path(self) -> Path:
        return self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path


def _read_bytes(path: FilePath, error_class: type[InvalidInputError]) -> bytes:
    try:
        with open(path, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
            content = stream.read(LARGEST_TEXT_BYTES + 1)
    except EOFError as error:
        raise error_class(f"{path}: The file is truncated: its gzip data ends early.") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise error_class(f"{path}: The gzip data is damaged ({error}).") from error
    except OSError as error:
        raise error_class(f"{path}: Cannot read the file: {error.strerror}.") from error
    if len(content) > LARGEST_TEXT_BYTES:
        raise error_class(
            f"{path}: The file holds more than {LARGEST_TEXT_BYTES >> 20} MiB of text, the limit."
        )
    return content
