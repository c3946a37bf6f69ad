"""Time the BIF reader against pyAgrum's: `python benchmarks/loading.py FILE.bif.gz ...`."""

import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import pyagrum

from peakbound_engine.errors import InvalidNetworkError
from peakbound_engine.formats.reading import read_network
from peakbound_engine.formats.source import Source


def best_milliseconds(read: Callable[[str], object], path: Path) -> float:
    repeats = 50 if path.stat().st_size < 100_000 else 3
    timer = timeit.Timer(lambda: read(str(path)), "gc.enable()", time.process_time)
    return 1000 * min(timer.repeat(repeats, number=1))


def main() -> None:
    print("| Network | Peakbound (ms) | pyAgrum (ms) | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:]:
            # pyAgrum cannot read gzip, so both get the plain file.
            source = Source.read(name, InvalidNetworkError)
            plain = Path(folder, f"{source.stem}.bif")
            plain.write_text(source.text, encoding="utf-8")
            ours, theirs = (
                best_milliseconds(read, plain) for read in (read_network, pyagrum.loadBN)
            )
            print(f"| {source.stem} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
