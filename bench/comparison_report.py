"""The figure and the tables of bench/comparison.py."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image

from comparison_trials import ALPHA, COPIES, DEFAULT, HIDDEN, RIGHT, SIBLING, WRONG

GOAL = 0.05
PANELS = {f"Copies ({', '.join(COPIES)})": COPIES, "The sibling (360M)": (SIBLING,)}


class Line(NamedTuple):
    name: str
    colour: str
    style: str


def _runs(marks, samplers, hosts):
    return [run for t, run in marks.items() if t.samplers == samplers and t.host in hosts]


def _missed(marks, samplers, hosts):
    """The share of runs that are wrong or undecided, by budget."""
    runs = _runs(marks, samplers, hosts)
    return {budget: np.mean([run[budget] != RIGHT for run in runs]) for budget in runs[0]}


def draw(results, path):
    figure = Figure(figsize=(10, 6.4), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for samplers, row in zip((DEFAULT, HIDDEN), grid, strict=True):
        for (title, hosts), axes in zip(PANELS.items(), row, strict=True):
            axes.axhline(GOAL, color="0.75", linewidth=0.8)
            for line, marks in results.items():
                missed = _missed(marks, samplers, hosts)
                look = {"color": line.colour, "label": line.name, "markersize": 4}
                axes.plot(missed.keys(), missed.values(), line.style, **look)
            axes.set_title(f"{title}, {samplers}", fontsize="medium")
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.spines[["top", "right"]].set_visible(False)
        row[0].set_ylabel("wrong or undecided")
    for axes in grid[-1]:
        axes.set_xlabel("draws from the host, pilots included")
    title = f"α = {ALPHA} for all. Lower is better; the grey line is {GOAL:.0%}."
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
        title=title,
    )
    figure.savefig(path, dpi=110)
    Image.open(path).convert("RGB").quantize(128).save(path)  # a palette shrinks the file


def _reached(missed):
    """The least budget that reaches the goal, or else the nearest miss."""
    budget = min(missed, key=lambda budget: max(missed[budget], GOAL))
    return f"{budget:,}" if missed[budget] <= GOAL else f"no: {missed[budget]:.0%} at {budget:,}"


def _goal_row(marks, samplers):
    copies, sibling = (_missed(marks, samplers, hosts) for hosts in PANELS.values())
    both = {budget: max(copies[budget], sibling[budget]) for budget in copies}
    return [_reached(missed) for missed in (copies, sibling, both)]


def _wrong_row(marks):
    """At the largest budget, under both kinds of settings."""
    cells = []
    for host in (*COPIES, SIBLING):
        runs = [run for trial, run in marks.items() if trial.host == host]
        most = max(runs[0])
        cells.append(f"{sum(run[most] == WRONG for run in runs)} of {len(runs)}")
    return [f"{most:,}", *cells]


def _print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print()


def print_tables(results):
    for samplers in (DEFAULT, HIDDEN):
        rows = ([line.name, *_goal_row(marks, samplers)] for line, marks in results.items())
        _print_table([samplers.capitalize(), "Copies", "Sibling", "Both at once"], rows)
    rows = ([line.name, *_wrong_row(marks)] for line, marks in results.items())
    _print_table(["Wrong answers", "Budget", *COPIES, "Sibling"], rows)
