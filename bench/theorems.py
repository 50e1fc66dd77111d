"""Check the paper's theorems on real logits, and plot them: `python bench/theorems.py FOLDER`."""

import asyncio
import sys
from collections import Counter
from pathlib import Path

import click
import numpy as np
from scipy.stats import binomtest

import theorems_plots

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import support.models
from paper import theorems
from paper.hosts import RememberingModel, SimulatedHost
from thatsmine.paper import METHODS, run_method
from thatsmine.simulate.settings import LLAMA_SERVER_DEFAULTS

ALPHAS = (0.05, 0.001)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--repeats", default=200_000, show_default=True, help="Samples of each size.")
@click.option("--runs", default=10_000, show_default=True, help="Runs of the stopping rule.")
@click.option("--audits", default=20, show_default=True, help="Whole runs of each method a host.")
@click.option("--seed", default=0, show_default=True)
def main(folder, repeats, runs, audits, seed):
    """Write the plots into FOLDER. The exit status is 1 if any check fails."""
    folder.mkdir(parents=True, exist_ok=True)
    model, sibling = (RememberingModel(support.models.path(name)) for name in ("135m", "360m"))
    study = theorems.Study(model, seed)
    passes = []

    def report(name, passed, figures):
        passes.append(passed)
        click.echo(f"{'ok' if passed else 'FAILED':6} {name:26} {figures}")

    invariance = theorems.invariance(study)
    for name, found in invariance.items():
        figures = f"error {found['error']:.1e}, law moved by {found['moved']:.1e}"
        report(f"invariance, {name}", theorems.is_invariant(found), figures)

    curves = {name: theorems.asymptotics(study, name, repeats) for name in study.statistics}
    for name, found in curves.items():
        for claim, (passed, figures) in theorems.judge(found).items():
            report(f"{claim}, {name}", passed, figures)

    names = ("est", "est2", "est2, uneven")
    shares = {name: theorems.allocation(study, name, repeats) for name in names}
    for name, (best, ratios) in shares.items():
        gain = ratios[0.5] / ratios[best]
        figures = f"share {best:.2f}: {ratios[best]:.3f} of the formula; even shares {gain:.2f}x"
        report(f"allocation, {name}", theorems.is_optimal(best, ratios), figures)

    exact, apart = theorems.coupling(study, repeats)
    figures = f"{exact:.3f} of the formula, {apart:.3f} of Theorem 12's"
    report("shared runs", abs(exact - 1) < theorems.TOLERANCE, figures)

    hosts = {"copy": model, "sibling": sibling}
    rates = {name: theorems.rejections(study, host, repeats) for name, host in hosts.items()}
    figures = "; ".join(f"{name} {np.round(found, 4).tolist()}" for name, found in rates.items())
    report("threshold min(N)^-1/4", theorems.decides(**rates), figures)

    for name in ("Naive I", "Naive II", "est2"):
        for alpha, wrong in theorems.stopping(study, name, runs, ALPHAS).items():
            tests = (binomtest(round(rate * runs), runs, alpha, "greater") for rate in wrong)
            figures = "rejected {:.4f}, missed T {:.4f}, missed Δb {:.4f}".format(*wrong)
            report(f"α = {alpha}, {name}", min(test.pvalue for test in tests) > 0.001, figures)

    theorems_plots.draw(folder, theorems.SIZES, invariance, curves, shares, (exact, apart), rates)

    hosts["Q4_K_M copy"] = RememberingModel(support.models.path("135m", "Q4_K_M"))
    for name, served in hosts.items():
        host = SimulatedHost(served, LLAMA_SERVER_DEFAULTS, seed)
        for method in METHODS:
            results = (
                asyncio.run(run_method(model, host, method, seed=seed)) for _ in range(audits)
            )
            click.echo(
                f"{'':6} {method + ', ' + name:26} {dict(Counter(r.outcome for r in results))}"
            )
    sys.exit(0 if all(passes) else 1)


if __name__ == "__main__":
    main()
