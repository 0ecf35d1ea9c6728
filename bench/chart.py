"""The chart of throughput over time behind a held snapshot."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .queues import Baseline
from .results import SUBJECT, Result, figure
from .rows.churn import FREE

LINES = {
    FREE: ("pg_capstan, no snapshot", "#8a94a0", "--"),
    SUBJECT: ("pg_capstan, snapshot held", "#0b62a4", "-"),
    Baseline.name: ("SKIP LOCKED table, snapshot held", "#d1610a", "-"),
}


def draw(churn: Result, path: Path) -> None:
    # The salt makes the same data give the same file.
    matplotlib.rcParams.update({"svg.hashsalt": "churn", "svg.fonttype": "none", "font.size": 11})
    chart = Figure(figsize=(8, 4), layout="constrained")
    axes = chart.subplots()
    for name, (label, colour, style) in LINES.items():
        seconds, rates, _ = zip(*churn.curves[name])
        label = f"{label}: ends at {figure(churn.median(name))}"
        axes.plot(seconds, rates, style, color=colour, label=label, linewidth=2, clip_on=False)
    axes.set_title("Throughput while a long transaction holds back vacuum", loc="left", weight="bold")
    axes.set(xlabel="Seconds of churn", ylabel="Jobs a second", xlim=(0, max(seconds)), ylim=(0, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e7eb")
    axes.legend(frameon=False)
    chart.savefig(path, metadata={"Date": None, "Creator": None})
