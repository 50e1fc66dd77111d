"""An audit of a live endpoint: the one place where the model, the client and statistics meet."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from thatsmine.auditing import wording
from thatsmine.auditing.inquiry import Asking, Inquiry
from thatsmine.auditing.options import Options
from thatsmine.auditing.result import AuditResult, Evidence, Standing
from thatsmine.connection import Connection
from thatsmine.draws import Answer, Ask, Suspect
from thatsmine.evidence.estimates import missing_tokens
from thatsmine.interval import Interval
from thatsmine.model import Model
from thatsmine.probes.preparing import Recipe, prepare
from thatsmine.suspect import Endpoint

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Progress:
    """What an audit is doing, and how much of that is done, from 0 to 1."""

    doing: str
    share: float
    draws: int = 0


Watcher = Callable[[Progress], object]


def audit(
    model: str | os.PathLike[str], base_url: str, *, watcher: Watcher | None = None, **options: Any
) -> AuditResult:
    """Does the endpoint at `base_url` serve the GGUF file `model`, or a quantized copy?

    `options` are the fields of `thatsmine.Options`. `watcher` may be called from another thread.
    """
    running = partial(audit_async, model, base_url, watcher=watcher, **options)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook's own loop already runs in this thread
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: asyncio.run(running())).result()
    return asyncio.run(running())


async def audit_async(
    model: str | os.PathLike[str], base_url: str, *, watcher: Watcher | None = None, **options: Any
) -> AuditResult:
    """`audit` as a coroutine. The model's own computing runs off the event loop."""
    chosen = Options(**options)
    run = _Run(chosen, watcher or (lambda progress: None))
    connection = Connection(
        base_url=base_url,
        api=chosen.api,
        served_name=chosen.served_name,
        api_key_env=chosen.api_key_env,
        concurrency=chosen.concurrency,
        max_draws=chosen.draw_limit,
        first_token=chosen.first_token,
    )
    endpoint = Endpoint(connection, on_draw=run.drew)
    try:
        with await asyncio.to_thread(run.open_model, Path(model)) as owner:
            owner.render("Hello.", chosen.api)  # a missing template fails before any request
            async with endpoint:
                method = run.by_default if chosen.method == "default" else run.by_paper
                fields = await method(owner, endpoint)
                fields["findings"] = (*endpoint.findings, *fields["findings"])
                return AuditResult(
                    **fields,
                    alpha=chosen.alpha,
                    draws=endpoint.draws,
                    requests=endpoint.requests,
                    method=chosen.method,
                    model=owner.name,
                    model_sha256=owner.sha256,
                    base_url=endpoint.url,
                    served_name=endpoint.model,
                    api=chosen.api,
                )
    finally:
        run.abandoned.set()


class _Run:
    def __init__(self, options: Options, watcher: Watcher) -> None:
        self.abandoned = threading.Event()
        self._options = options
        self._watcher = watcher
        self._progress = Progress("Asking the endpoint", 0)

    def open_model(self, path: Path) -> Model:
        return Model(path, threads=self._options.threads, gpu_layers=self._options.gpu_layers)

    def drew(self, draws: int) -> None:
        self._show(Progress(self._progress.doing, self._progress.share, draws))

    async def by_default(self, owner: Model, endpoint: Endpoint) -> dict[str, Any]:
        options = self._options
        recipe = Recipe(
            options.api,
            [Path(rival) for rival in options.rivals],
            options.prompts,
            options.seed,
            options.search_seconds,
            options.fresh_probes,
        )
        table, tabulator = await asyncio.to_thread(
            prepare, owner, recipe, self._report, self.open_model
        )
        inquiry = Inquiry(table, options.alpha, np.random.default_rng(), tabulator.widened)

        def weigh() -> None:
            evidence = max(inquiry.agreement.log_evidence, inquiry.log_contradiction, 0)
            self._report("Gathering evidence", evidence / inquiry.log_threshold)

        ending = await _drive(inquiry.decide(), endpoint, weigh)
        measuring = inquiry.measure(draw_more=options.measure and ending.verdict == "match")
        found = await _drive(measuring, endpoint, partial(self._report, "Measuring settings", 1))
        reason, next_step = wording.explain(ending, inquiry, endpoint.unusable)
        agreement = inquiry.agreement
        fields = {
            "verdict": ending.verdict,
            "reason": reason,
            "next_step": next_step,
            "error_rate": wording.error_rate(ending, options.alpha),
            "caveats": wording.caveats(ending, inquiry),
            "findings": wording.findings(inquiry, endpoint.unusable),
            "evidence": Evidence(
                agreement.log_evidence, inquiry.log_contradiction, inquiry.log_threshold
            ),
            "agreement": Standing(agreement.estimate, agreement.margin),
            "distance": found.distance,
            "tolerance": found.tolerance,
        }
        if ending.verdict != "match":  # settings read off our logits mean nothing for another model
            return fields
        return fields | {
            "temperature": found.temperature,
            "reference_token": found.reference_token,
            "biases": found.biases,
            "missing_tokens": missing_tokens(inquiry.replies),
        }

    async def by_paper(self, owner: Model, endpoint: Endpoint) -> dict[str, Any]:
        from thatsmine import paper  # its imports are slow, and most audits need none of them

        options = self._options
        found = await paper.run_method(
            owner,
            endpoint,
            options.method,
            api=options.api,
            alpha=options.alpha,
            max_draws=options.draw_limit,
            first_token=options.first_token,
            seed=options.seed,
        )
        return {
            "verdict": "inconclusive",
            "reason": found.reason,
            "next_step": wording.PAPER_NEXT_STEP,
            "findings": (found.hint,) if found.hint else (),
            "temperature": found.temperature and _plain(found.temperature),
            "reference_token": found.reference_token,
            "biases": {bias.token: _plain(bias) for bias in found.biases},
        }

    def _report(self, doing: str, share: float) -> None:
        if self.abandoned.is_set():  # a thread cannot be cancelled, so it stops itself here
            raise asyncio.CancelledError
        self._show(Progress(doing, min(share, 1), self._progress.draws))

    def _show(self, progress: Progress) -> None:
        self._progress = progress
        self._watcher(progress)


def _plain(estimate: Interval) -> Interval:
    return Interval(estimate.estimate, estimate.low, estimate.high)


async def _drive(asking: Asking[T], suspect: Suspect, before_round: Callable[[], None]) -> T:
    """Each round is answered whole before any of it counts, so fast replies gain nothing."""
    outcome: list[T] = []

    def advance(answers: list[Answer] | None) -> list[Ask]:
        try:
            return next(asking) if answers is None else asking.send(answers)
        except StopIteration as finished:
            outcome.append(finished.value)
            return []

    asks = await asyncio.to_thread(advance, None)
    while not outcome:
        before_round()
        asks = await asyncio.to_thread(advance, await suspect.draw(asks))
    return outcome[0]
