"""Draws against the share of wrong or undecided answers, for our audit and for other methods.

    pip install model-equality-testing transformers  # it imports the second without asking for it
    python bench/comparison.py FOLDER [--scenes 14] [--figure FILE]

FOLDER keeps the hosts' logits and the other methods' results. Our own audits are run afresh each
time, and need neither package. The tables are printed as Markdown.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from comparison_audits import audits
from comparison_paper import naive
from comparison_report import Line, draw, print_tables
from comparison_trials import kept, trials


def mmd(folder, trials, is_told):
    import comparison_mmd  # only when its results are not kept: the project does not install it

    return comparison_mmd.mmd(folder, trials, is_told)


def marks_of(method, folder, scenes):
    """For each trial, the method's mark at each of its budgets."""
    return dict(zip(trials(scenes), method(folder, trials(scenes)), strict=True))


OURS = {Line("this method", "#0072b2", "-"): audits}
OTHERS = {
    Line("Naive Method I", "#009e73", "o-"): partial(naive, method="naive1"),
    Line("Naive Method II", "#009e73", "^:"): partial(naive, method="naive2"),
    Line("MMD as shipped", "#d55e00", "x:"): partial(mmd, is_told=False),
    Line("MMD told the samplers", "#d55e00", "s-"): partial(mmd, is_told=True),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=14, help="each adds 3 runs to every panel")
    parser.add_argument("--figure", type=Path, help="by default, comparison.png in the folder")
    given = parser.parse_args()
    folder, scenes = given.folder, given.scenes
    folder.mkdir(parents=True, exist_ok=True)
    others = {
        line: kept(
            folder / f"{line.name}-{scenes}.pickle", partial(marks_of, method, folder, scenes)
        )
        for line, method in OTHERS.items()
    }
    results = {line: marks_of(method, folder, scenes) for line, method in OURS.items()} | others
    draw(results, given.figure or folder / "comparison.png")
    print_tables(results)


if __name__ == "__main__":
    main()
