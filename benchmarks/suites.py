"""The public suites: networks, their evidence and their reference answers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import peakbound
from peakbound_engine.formats.evidence import read_evidence

# Values of an explanation that differ by less than this, in log10, count as the same.
SAME_VALUE = 1e-4


@dataclass(frozen=True)
class Instance:
    """`truth` is a range, in log10, that is known to hold the suite's answer."""

    name: str
    folder: Path
    truth: tuple[float, float]
    recorded_gaps: list[float] = field(default_factory=list)
    # A row may list only its first states.
    marginals: dict[str, list[float]] = field(default_factory=dict)
    marginal_slack: float = 0.0

    @property
    def model_path(self) -> Path:
        return self.folder / "models" / f"{self.name}.uai.gz"

    @property
    def evidence_path(self) -> Path:
        return self.folder / "models" / f"{self.name}.uai.evid"

    def load(self) -> tuple[peakbound.Network, dict[str, str]]:
        """A new object every time, since plans are kept for as long as a network lives."""
        return peakbound.load(self.model_path), dict(read_evidence(self.evidence_path))


def read_suite(folder: Path, task: str, names: Sequence[str] | None) -> list[Instance]:
    """The named instances of the suite for a task, or all of them."""
    path = folder.resolve() / ("mpe.json" if task == "mpe" else "bounds.json")
    if not path.is_file():
        raise SystemExit(f"There is no {path.name} in {folder}. Give the folder of the suites.")
    instances = {
        entry["name"]: Instance(
            entry["name"],
            path.parent,
            (entry["truth"]["lower"], entry["truth"]["upper"]),
            [peer["gap"] for peer in entry["peers"].values() if peer.get("gap") is not None],
            entry.get("marginals", {}),
            entry.get("marginal_slack", 0.0),
        )
        for entry in json.loads(path.read_text())["instances"]
    }
    if unknown := [name for name in names or () if name not in instances]:
        raise SystemExit(f"{path.name} has no {unknown[0]!r}. Use any of: {', '.join(instances)}.")
    return [instances[name] for name in names or instances]
