"""The methods of Jerry Bao, "Yes, That's Mine: Asymptotically Foolproof LLM Ownership
Identification Against Hidden Adversarial Decoding Parameter Perturbations".

docs/paper.md maps each definition, theorem and algorithm to its function.
"""

from thatsmine.methods import METHODS
from thatsmine.paper.conditions import Violation
from thatsmine.paper.decision import Rule, look_at
from thatsmine.paper.estimators import est, est2, naive1, naive2
from thatsmine.paper.owner import Owner
from thatsmine.paper.pipeline import run_candidates, run_method
from thatsmine.paper.priors import generative_prior, uniform_prior
from thatsmine.paper.result import PaperResult
from thatsmine.paper.sample import Sample
from thatsmine.paper.statistic import Contrast, Experiment, Pair, Statistic, Undefined

__all__ = [
    "METHODS",
    "Contrast",
    "Experiment",
    "Owner",
    "Pair",
    "PaperResult",
    "Rule",
    "Sample",
    "Statistic",
    "Undefined",
    "Violation",
    "est",
    "est2",
    "generative_prior",
    "look_at",
    "naive1",
    "naive2",
    "run_candidates",
    "run_method",
    "uniform_prior",
]
