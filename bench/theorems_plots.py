"""The plots of bench/theorems.py: a file for each check, and all of them in summary.png."""

from functools import partial

from matplotlib.figure import Figure


def draw(folder, sizes, invariance, curves, shares, coupling, rates):
    def curve(measure, title, label, **options):
        lines = {name: found[measure] for name, found in curves.items()}
        return partial(_over_sizes, sizes, lines, title, label, **options)

    panels = {
        "invariance": partial(_invariance, invariance),
        "consistency": curve("error", "Consistency", "median error", power=-0.5),
        "variance": curve("variance", "Variance", "measured / formula", band=True, legend=True),
        "normality": curve("distance", "Normality", "Kolmogorov distance"),
        "bias": curve("bias", "Bias", "|mean − limit|", power=-1),
        "allocation": partial(_allocation, shares),
        "shared-runs": partial(_coupling, coupling),
        "threshold": partial(
            _over_sizes, sizes, rates, "Threshold min(N)^-¼", "rejected", log=False, legend=True
        ),
    }
    summary = Figure(figsize=(14, 7), layout="constrained")
    for (name, panel), axes in zip(panels.items(), summary.subplots(2, 4).flat, strict=True):
        panel(axes)
        alone = Figure(layout="constrained")
        panel(own := alone.subplots())
        if own.get_legend_handles_labels()[0]:
            own.legend()
        alone.savefig(folder / f"{name}.png", dpi=150)
    summary.savefig(folder / "summary.png", dpi=80)


def _over_sizes(sizes, lines, title, label, axes, power=None, band=False, log=True, legend=False):
    for name, values in lines.items():
        axes.plot(sizes, values, ".-", label=name)
    if power:
        start = 2 * max(values[0] for values in lines.values())
        axes.plot(sizes, [start * (size / sizes[0]) ** power for size in sizes], "k:")
        title += f" (dotted: N^{power:g})"
    axes.set(title=title, xlabel="draws", ylabel=label, xscale="log")
    if band:
        axes.axhspan(0.95, 1.05, color="0.9")
        axes.set(ylim=(0.9, 1.4), title=f"{title} (grey: ±5%)")
    elif log:
        axes.set_yscale("log")
    if legend:
        axes.legend(fontsize="small")


def _invariance(found, axes):
    for measure, label in (("moved", "law moved by"), ("error", "error in T or Δb")):
        axes.plot([row[measure] for row in found.values()], list(found), "o", label=label)
    axes.set(title="Invariance", xscale="log")
    axes.legend(fontsize="small", loc="lower center")


def _allocation(shares, axes):
    for name, (best, ratios) in shares.items():
        (line,) = axes.plot(ratios.keys(), ratios.values(), ".-", label=name)
        axes.plot(best, 1, "*", color=line.get_color(), markersize=14)
    axes.set(title="Allocation (star: Theorem 15)", xlabel="share of the first context")
    axes.set_ylabel("variance / least by formula")
    axes.legend(fontsize="small")


def _coupling(ratios, axes):
    bars = axes.bar(["with covariance", "as if independent"], ratios, color="lightsteelblue")
    axes.bar_label(bars, fmt="%.3f", label_type="center")
    axes.axhline(1, color="k", linestyle=":")
    axes.set(title="Shared runs", ylabel="measured variance / formula")
