"""Measurements as Markdown that reads well in a terminal and can be pasted into a page."""

from collections.abc import Iterable, Iterator, Sequence

from thatsmine.benchmarking.machine import Machine
from thatsmine.benchmarking.measuring import Measurement

_HEADINGS = ("Row", "Unit a second", "Ours", "Baseline", "Ratio", "Range", "Target")


def table(rows: Sequence[Sequence[str]], names: int = 1) -> str:
    """The first row has the headings. All but the first `names` columns are figures."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * (width - 1) + "-:"[at >= names] for at, width in enumerate(widths)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.rjust(width) if at >= names else cell.ljust(width)
            for at, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (rows[0], rule, *rows[1:])))


def machine_lines(machine: Machine) -> Iterator[str]:
    parts = [
        machine.processor,
        f"cores: {machine.cores}",
        f"{machine.memory_bytes / 2**30:.0f} GiB",
    ]
    yield f"- Hardware: {', '.join([*parts, *machine.gpus, machine.system])}"
    software = ", ".join(f"{name} {release}" for name, release in machine.software.items())
    yield f"- Build: {software}; llama.cpp with {' '.join(machine.llama_features) or 'no extras'}"


def results(measurements: Sequence[Measurement]) -> str:
    figures = table([_HEADINGS, *map(_cells, measurements)], names=2)
    return "\n".join([figures, "", *map(_explanation, measurements)])


def _cells(measurement: Measurement) -> Sequence[str]:
    row, figures = measurement.row, measurement.figures
    target = "" if row.target is None else f"{row.target:g}x"
    if figures is None:
        return row.name, row.unit, "", "", "unmeasured", "", target
    if row.target is not None:
        target += " met" if figures.ratio >= row.target else " MISSED"
    spread = _ratios(min(figures.ratios), max(figures.ratios)) if len(figures.ratios) > 1 else ""
    rates: Iterable[str] = map(_rate, (figures.ours, figures.baseline))
    return row.name, row.unit, *rates, _ratios(figures.ratio) + "x", spread, target


def _explanation(measurement: Measurement) -> str:
    row, figures = measurement.row, measurement.figures
    if figures is None:
        return f"- `{row.name}`: {row.what}. Unmeasured: {measurement.unmeasured}."
    note = f" ({figures.note})" if figures.note else ""
    return f"- `{row.name}`: {row.what}, against {row.baseline}{note}."


def _rate(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.10g}"


def _ratios(*ratios: float) -> str:
    return "-".join(f"{ratio:.{2 if ratio < 10 else 1}f}" for ratio in ratios)
