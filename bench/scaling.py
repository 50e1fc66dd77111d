"""Time every command and library entry on small and large inputs: `python bench/scaling.py`.

Each figure is one fresh process, start-up included. The models are tiny ones with random weights,
so the time and memory are the product's own. It prints Markdown, and exits with 1 if a limit is
passed.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

from thatsmine.benchmarking.serving import free_port, serving

MOST_MEGABYTES = 500
MOST_HELP_SECONDS = 0.15
MOST_GROWTH = 1.5  # of the time for one unit, from the middle size to the large one

COMMAND = [sys.executable, "-m", "thatsmine"]
LIBRARY = [sys.executable, str(Path(__file__).with_name("scaling_entries.py"))]
PROMPTS = "prompts", (10, 10_000, 100_000)
TOKENS = "tokens a prompt", (20, 200, 2000)
VOCABULARY = "tokens", (2048, 32_768, 262_144)
DRAWS = "draws", (1000, 100_000, 1_000_000)
FILES = "files", (2, 4, 8)


class Cost(NamedTuple):
    seconds: float  # of CPU time, so that a host on the same machine does not count
    megabytes: float  # the peak, less the largest model file


def cost_of(program, *arguments):
    """A child's peak starts at its parent's size, so this script itself loads nothing heavy."""
    command = [*program, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        if process.returncode not in ((0, 3) if program is COMMAND else (0,)):
            raise click.ClickException(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    weights = max((Path(w).stat().st_size for w in command if w.endswith(".gguf")), default=0)
    return Cost(usage.ru_utime + usage.ru_stime, peak - weights / 1e6)


def made(path, program, *arguments):
    if not Path(path).exists():
        cost_of(program, *arguments)
    return path


def model(tokens=VOCABULARY[1][0], seed=0):
    path = f"tiny-{tokens}-{seed}.gguf"
    return made(path, LIBRARY, "write", path, tokens, seed)


def enrolling(*arguments):
    """The least search, which on a faster machine would grow to fill its time."""
    return "enroll", *arguments, "--control", model(seed=1), "--search-seconds", 0.01


def fingerprint():
    return made("owner.fp", COMMAND, *enrolling(model(), "-o", "owner.fp"))


def lineup(files):
    return [model(seed=seed) for seed in range(files)]


def host(path):
    port = free_port()
    command = [*COMMAND, "simulate", path, "--top-k", 40, "--port", port]
    return serving(command, port, os.environ)


def against_host(path, command, *arguments):
    with host(path) as base_url:
        return cost_of(COMMAND, command, *arguments, "--base-url", base_url)


def long_audit(draws):
    """All but the first few hundred draws are for the temperature, and come in one round."""
    limits = "--measure-draws", draws, "--max-draws", draws + 1000
    return against_host(model(), "audit", fingerprint(), *limits, "--out", f"record-{draws}")


def verify(draws):
    if not Path(f"record-{draws}").exists():
        long_audit(draws)
    return cost_of(COMMAND, "verify", f"record-{draws}")


def enroll_with_prompts(count):
    Path("prompts.txt").write_text("".join(f"Say {number}.\n" for number in range(count)))
    return cost_of(
        COMMAND, *enrolling(model(), "--prompts", "prompts.txt", "-o", f"own-{count}.fp")
    )


CASES = {
    "Model.logits": (PROMPTS, lambda n: cost_of(LIBRARY, "logits", model(), n, 20)),
    "Model.top_logits": (PROMPTS, lambda n: cost_of(LIBRARY, "top_logits", model(), n, 20)),
    "Model.logits, 10 prompts": (TOKENS, lambda n: cost_of(LIBRARY, "logits", model(), 10, n)),
    "Model.top_logits, 1,000 prompts": (
        VOCABULARY,
        lambda n: cost_of(LIBRARY, "top_logits", model(n), 1000, 20),
    ),
    "atomic --prefix-classes": (
        VOCABULARY,
        lambda n: cost_of(COMMAND, "atomic", model(n), "--prefix-classes", "--json"),
    ),
    "enroll": (VOCABULARY, lambda n: cost_of(COMMAND, *enrolling(model(n), "-o", f"{n}.fp"))),
    "enroll --prompts": (PROMPTS, enroll_with_prompts),
    "simulate.serve": (PROMPTS, lambda n: cost_of(LIBRARY, "serve", model(), n)),
    "audit": (DRAWS, long_audit),
    "verify": (DRAWS, verify),
    "identify": (FILES, lambda n: against_host(model(), "identify", *lineup(n))),
}


def help_seconds():
    def once():
        started = time.perf_counter()
        cost_of(COMMAND, "--help")
        return time.perf_counter() - started

    return min(once() for _ in range(10))


@click.command()
@click.option("--only", default="", help="Run the cases whose names contain this.")
def main(only):
    rows, failed = [("Case", "Sizes", "CPU seconds", "Growth", "Peak MB")], False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"THATSMINE_CACHE": folder, "THATSMINE_RECORDS": folder}
        for name, ((unit, sizes), run) in CASES.items():
            if only in name:
                costs = [run(size) for size in sizes]
                growth = costs[2].seconds / sizes[2] / (costs[1].seconds / sizes[1])
                peak = max(cost.megabytes for cost in costs)
                failed |= growth > MOST_GROWTH or peak > MOST_MEGABYTES
                sizes = " / ".join(f"{size:,}" for size in sizes)
                times = " / ".join(f"{cost.seconds:.1f}" for cost in costs)
                rows.append((f"`{name}`", f"{sizes} {unit}", times, f"{growth:.2f}", f"{peak:.0f}"))
                click.echo(f"{name}: {times} s, {peak:.0f} MB", err=True)
        seconds = help_seconds()

    from thatsmine.benchmarking import markdown
    from thatsmine.benchmarking.machine import this_machine

    click.echo("\n".join([*markdown.machine_lines(this_machine()), "", markdown.table(rows, 2)]))
    click.echo(f"\n`thatsmine --help` takes {1000 * seconds:.0f} ms of wall time, at best of ten.")
    sys.exit(1 if failed or seconds > MOST_HELP_SECONDS else 0)


if __name__ == "__main__":
    main()
