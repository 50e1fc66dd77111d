"""What was examined, in enough detail for someone else to examine the same."""

import hashlib

from thatsmine.auditing.ledger import AuditLedger
from thatsmine.auditing.result import AuditResult
from thatsmine.auditing.steps import FIRST_POOL
from thatsmine.model import Computation, Rendering
from thatsmine.probes.table import Origin
from thatsmine.procedure import Ledger
from thatsmine.report.digest import Result, Rows, tidied


def endpoint_rows(result: Result) -> Rows:
    return tidied(
        {"Address": [result.base_url], "Model name": [result.served_name], "API": [result.api]}
    )


def file_rows(result: Result, ledger: Ledger | None) -> list[tuple[str, Rows]]:
    """Each file's name and particulars. In an audit the owner's is first, then the others'."""
    if isinstance(ledger, AuditLedger):
        pool = ledger.pools[FIRST_POOL]
        others = [model for model in pool.models if model.role in ("control", "rival")]
        return [
            (pool.origin.name, tidied(_origin(pool.origin))),
            *((one.name, tidied({"Role": [one.role], "SHA-256": [one.sha256]})) for one in others),
        ]
    if ledger:
        return [(table.origin.name, tidied(_origin(table.origin))) for table in ledger.tables]
    if isinstance(result, AuditResult):
        return [(result.model, {"SHA-256": [result.model_sha256]})]
    return [(file.name, {"SHA-256": [file.sha256]}) for file in result.files]


def _origin(origin: Origin) -> Rows:
    shards = [f"{name}: {sha256}" for name, sha256 in origin.shards.items()]
    return {
        "File type": [origin.file_type],
        "SHA-256": [origin.sha256],
        "Shards": shards if len(shards) > 1 else [],
        "Logits from": _computation(origin.computation),
        "Prompts": _rendering(origin.rendering) or ["as llama-server renders them by default"],
    }


def _computation(how: Computation) -> list[str]:
    engine = " ".join(filter(None, (how.engine, how.version, how.backend and f"on {how.backend}")))
    if how.served_name is None:
        return [engine]
    return [
        f"{engine}, as {how.served_name!r} on the owner's own server",
        "The hash is that of a local file, and does not prove what that server ran.",
    ]


def _rendering(rendering: Rendering) -> list[str]:
    system, template = rendering.system, rendering.template
    departures = {
        f"system prompt {system!r}": system,
        "no system prompt": system == "",
        "an extra BOS token": rendering.bos > 0,
        "no BOS token": rendering.bos < 0,
        f"dated {rendering.date}": rendering.date,
        "thinking off": not rendering.thinking,
        "replies begun with an empty thought": rendering.prefill,
    }
    lines = [line for line, applies in departures.items() if applies]
    if template is not None:
        lines.append(f"a template with SHA-256 {hashlib.sha256(template.encode()).hexdigest()}")
    return lines
