"""The two plots of the hard networks."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from timing import Trace, certified_gap

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_EARLIEST_SECONDS = 0.01


def _axes(time_limit: float, label: str) -> Axes:
    axes = Figure(figsize=(7.2, 3.8), layout="constrained").subplots()
    axes.set(xscale="log", xlim=(_EARLIEST_SECONDS, time_limit), xlabel="Seconds", ylabel=label)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.93")
    return axes


def _save(axes: Axes, path: Path) -> None:
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Text stays text, which keeps an SVG small.
    with rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(path, dpi=110)


def draw_gaps(traces: Mapping[str, Trace], task: str, time_limit: float, path: Path) -> None:
    """A line for each network, from when its gap is finite. The slowest have names."""
    label = "Widest posterior interval" if task == "marginals" else "Gap: log10(upper / lower)"
    axes, goal = _axes(time_limit, label), certified_gap(task)
    slowest = sorted(
        traces,
        key=lambda name: (traces[name].certified_seconds or math.inf, traces[name].points[-1].gap),
        reverse=True,
    )
    colours = dict(zip(slowest, _COLOURS, strict=False))
    for name in slowest:
        points = traces[name].points
        # An exact answer has no place on a logarithmic axis, so its line runs off the bottom.
        gaps = [max(point.gap, goal / 10) for point in points]
        style = {"color": "0.75", "linewidth": 0.7, "zorder": 2}
        if name in colours:
            style = {"color": colours[name], "linewidth": 1.6, "zorder": 3, "label": name}
        axes.step([point.seconds for point in points], gaps, where="post", **style)
    axes.axhline(goal, color="black", linestyle="--", linewidth=0.8, label="Certified")
    axes.set_yscale("log")
    axes.set_ylim(bottom=goal / 3)
    axes.yaxis.set_major_formatter("{x:g}")
    _save(axes, path)


def draw_certified(
    times: Mapping[str, Sequence[float | None]], time_limit: float, path: Path
) -> None:
    """`times` has, for each solver, when it certified each network."""
    count = max(map(len, times.values()))
    axes = _axes(time_limit, f"Networks certified, of {count}")
    for (solver, seconds), colour in zip(times.items(), _COLOURS, strict=False):
        finished = sorted(one for one in seconds if one is not None and one <= time_limit)
        counts = [*range(len(finished) + 1), len(finished)]
        moments = [_EARLIEST_SECONDS / 100, *finished, time_limit]
        axes.step(moments, counts, where="post", color=colour, linewidth=1.8, label=solver)
    axes.set_ylim(0, 1.03 * count)
    axes.locator_params(axis="y", integer=True)
    _save(axes, path)
