"""From what a caller names to fingerprints. All is checked first, and the long work is put off."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from thatsmine import model as models
from thatsmine.draws import Thinking
from thatsmine.enrolling.controls import default_controls
from thatsmine.enrolling.lineup import MOST_FILES, prepare_lineup
from thatsmine.enrolling.preparing import Preparation
from thatsmine.enrolling.recipe import OpenModel, Recipe, Report, served_voice
from thatsmine.errors import InputError
from thatsmine.fingerprint.sealing import Fingerprint, SealedTable, tables_in_use
from thatsmine.model import Loader, LogitSource, Rendering
from thatsmine.options import Name
from thatsmine.probes.renderings import SAMPLE, effective, thinking_of
from thatsmine.probes.table import Origin
from thatsmine.procedure import MoreProbes
from thatsmine.running.job import Job
from thatsmine.running.subjects import opener, sorted_out
from thatsmine.text import printable


class Candidate(NamedTuple):
    name: str
    file_type: str
    thinking: Thinking  # as its prompts are rendered

    @classmethod
    def of(cls, origin: Origin) -> Self:
        return cls(origin.name, origin.file_type, thinking_of(origin.rendering))


@dataclass(frozen=True)
class Material:
    """`arguments` tell a command which models these are, and how they are prompted."""

    candidates: list[Candidate]
    arguments: list[str]
    fingerprints: Callable[[], list[Fingerprint]]
    more: MoreProbes | None = None


def expected_among(candidates: Sequence[Candidate], name: str | None) -> str | None:
    """The candidate that --expect means: by its name, its path, or else its quantization."""
    if name is None:
        return None
    found = [one.name for one in candidates if one.name in (name, Path(name).name)]
    found = found or [one.name for one in candidates if one.file_type == name.upper()]
    if len(found) != 1:
        names = ", ".join(one.name for one in candidates)
        raise InputError(f"--expect {name} must single out one of {names}.")
    return found[0]


def gather(job: Job, recipe: Recipe, stack: ExitStack, report: Report) -> Material:
    """An audited model stays open on `stack`."""
    fingerprints, sources = sorted_out(job.subjects)
    for fingerprint in fingerprints:
        _check_use(job, fingerprint)
    if not sources and (flags := job.options.search_flags):
        raise InputError(f"A fingerprint's probes are fixed; leave out {flags[0]}, or enroll anew.")
    if job.purpose == "audit" and sources:
        owner = stack.enter_context(opener(job.loader, sources[0])())
        return _of_owner(owner, job, recipe, report)
    enrolled = [Candidate.of(table.header.origin) for table in sealed_tables(fingerprints, job)]
    names = [one.name for one in enrolled]
    if job.purpose == "audit":
        rendering = fingerprints[0].sealed[0].header.origin.rendering
        arguments = _audit_arguments(fingerprints[0].names, rendering)
        return Material(enrolled[:1], arguments, lambda: fingerprints)
    material = Material(enrolled, names, lambda: fingerprints)
    if sources:
        material = _with_lineup(material, job, sources, recipe, report)
    _check_lineup([one.name for one in material.candidates])
    return material


def recipe_of(job: Job) -> Recipe:
    options = job.options
    rendering = Rendering(
        system=options.system_prompt, date=options.date, template=options.chat_template
    )
    return Recipe(
        api=job.connection.prompt_kind,
        rendering=rendering,
        # Some hosts' tokenizers compose accents, and llama.cpp's do not.
        requests=[unicodedata.normalize("NFC", prompt) for prompt in options.prompts],
        seed=options.seed,
        seconds=options.search_seconds and float(options.search_seconds),  # one key for 5 and 5.0
        fresh=options.fresh_probes,
    )


def controls_of(job: Job) -> list[OpenModel]:
    open_file = partial(opener, job.loader.local())
    return [open_file(job.options.control)] if job.options.control else default_controls(open_file)


def sealed_tables(fingerprints: Sequence[Fingerprint], job: Job) -> list[SealedTable]:
    return [t for one in fingerprints for t in tables_in_use(one.sealed, one.purpose, job.purpose)]


def _of_owner(owner: LogitSource, job: Job, recipe: Recipe, report: Report) -> Material:
    _check_prompts(owner, recipe, recipe.rendering)
    rivals = job.options.rivals
    openers = [opener(job.loader.local(), rival) for rival in rivals]
    preparation = Preparation(owner, recipe, controls_of(job), openers, report)
    thinking = thinking_of(effective(owner, recipe.api, recipe.rendering))
    return Material(
        [Candidate(owner.name, owner.file_type, thinking)],
        _audit_arguments([owner.name, *(Path(rival).name for rival in rivals)], recipe.rendering),
        lambda: [preparation.fingerprint()],
        preparation.more,
    )


def _audit_arguments(names: Sequence[str], rendering: Rendering) -> list[str]:
    owner, *rivals = names
    return [owner, *(f"--rival={rival}" for rival in rivals), *_prompting(rendering)]


def _prompting(rendering: Rendering) -> Iterator[str]:
    if rendering.system is not None:
        yield f"--system-prompt={rendering.system}"
    if rendering.template is not None:
        yield "--chat-template=template.jinja"  # its text is in the record's plan


def _check_use(job: Job, fingerprint: Fingerprint) -> None:
    names, api = ", ".join(fingerprint.names), fingerprint.sealed[0].header.api
    if (fingerprint.purpose, job.purpose) == ("identify", "audit"):
        raise InputError(f"The fingerprint of {names} is a line-up; give it to `identify`.")
    if (job.purpose, fingerprint.version) == ("audit", 1):
        raise InputError(
            f"The fingerprint of {names} is whole, with the hash {fingerprint.hash}, but holds the "
            "probes of release 0.1.0, which audits no longer use; enroll the model again."
        )
    if api != job.connection.prompt_kind:
        raise InputError(
            f"The fingerprint of {names} holds {api} probes; "
            f"use --api {api}, or enroll with --api {job.connection.api}."
        )


def _check_prompts(model: LogitSource, recipe: Recipe, rendering: Rendering) -> None:
    """The search takes a random few, and only once it has made a copy, so try the risky ones."""
    if not recipe.requests:
        return
    model.prompt(SAMPLE, recipe.api, rendering)  # a fault of the template is not a prompt's
    risky = filter(model.vocabulary.control_text_in, recipe.requests)
    for request in (*islice(risky, 1), max(recipe.requests, key=len)):
        try:
            model.top_logits_of_tokens([model.prompt(request, recipe.api, rendering)], 1)
        except InputError as error:
            raise InputError(f"In --prompts, at '{printable(request, 40)}': {error}") from None


def _check_lineup(names: list[str]) -> None:
    if len(names) > MOST_FILES:
        raise InputError(f"The line-up has {len(names)} files; name at most {MOST_FILES}.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two of the files are named {twice[0]}; leave one out, or rename it.")


def _with_lineup(
    enrolled: Material,
    job: Job,
    sources: Sequence[Name | LogitSource],
    recipe: Recipe,
    report: Report,
) -> Material:
    openers = [opener(job.loader, source) for source in sources]
    files = []
    for open_model in openers:
        with served_voice(open_model, recipe.api, recipe.rendering) as voice:
            _check_prompts(voice.model, recipe, voice.rendering)
            files.append(
                Candidate(voice.model.name, voice.model.file_type, thinking_of(voice.rendering))
            )
    kinds = _kinds(job.options.quantize, files[0].file_type)
    openers += [partial(_copy, job.loader, openers[0], kind) for kind in kinds]
    arguments = [one.name for one in files] + [f"--quantize={kind}" for kind in kinds]
    files += [files[0]._replace(name=kind, file_type=kind) for kind in kinds]
    return replace(
        enrolled,
        candidates=enrolled.candidates + files,
        arguments=[*enrolled.arguments, *arguments, *_prompting(recipe.rendering)],
        fingerprints=lambda: [*enrolled.fingerprints(), prepare_lineup(openers, recipe, report)],
    )


def _kinds(wanted: Sequence[str], own: str) -> list[str]:
    """The file itself stands for its own kind."""
    from thatsmine.model.copies import known_kind

    return [kind for kind in dict.fromkeys(map(known_kind, wanted)) if kind != own]


@contextmanager
def _copy(loader: Loader, original: OpenModel, kind: str) -> Iterator[LogitSource]:
    """Copies are kept, since a search opens each of them many times."""
    with original() as model:
        if not isinstance(model, models.Model):
            raise InputError("--quantize needs a GGUF file; give its path.")
        path = models.cached_copy(model, kind)
    with models.Model(
        path, name=kind, device=loader.device, gpu_layers=loader.gpu_layers, threads=loader.threads
    ) as copy:
        yield copy
