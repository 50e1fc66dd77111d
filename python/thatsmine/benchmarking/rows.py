"""What is measured, against what. This module is light, so that `--help` stays quick."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    what: str
    unit: str
    baseline: str
    target: float | None  # the ratio of our rate to the baseline's
    workload: str  # a `contest.Workload` of this package, as module:function
    repeats: int = 5


_PREFIX_LOOP = "llama-cpp-python on the sorted prompts, reusing the previous one's prefix"
_ONE_A_CALL = "llama-cpp-python, one prompt a call, reusing the previous one's prefix"

_ROWS = (
    Row(
        name="chat",
        what="Logits for chat probes, CPU",
        unit="prompts",
        baseline=_PREFIX_LOOP,
        target=2.5,
        workload="logits:chat_probes",
        repeats=3,
    ),
    Row(
        name="limit",
        what="The same, as a share of the limit",
        unit="tokens",
        baseline="llama-cpp-python on long prompts",
        target=0.95,
        workload="logits:share_of_limit",
    ),
    Row(
        name="raw",
        what="Logits for raw probes, CPU",
        unit="prompts",
        baseline=_PREFIX_LOOP,
        target=4,
        workload="logits:raw_probes",
        repeats=3,
    ),
    Row(
        name="search",
        what="The search for probes, end to end",
        unit="candidates",
        baseline="`Model.logits` on probes that share no conversation",
        target=2,
        workload="searching:search",
        repeats=1,
    ),
    Row(
        name="cuda",
        what="Logits for chat probes, CUDA",
        unit="prompts",
        baseline=_ONE_A_CALL,
        target=25,
        workload="logits:on_cuda",
    ),
    Row(
        name="metal",
        what="Logits for chat probes, Metal",
        unit="prompts",
        baseline=_ONE_A_CALL,
        target=None,
        workload="logits:on_metal",
    ),
    Row(
        name="client",
        what="The client, with the record on",
        unit="requests",
        baseline="the `openai` SDK, async",
        target=8,
        workload="requesting:against_sdk",
    ),
    Row(
        name="aiohttp",
        what="The same, as a share of the limit",
        unit="requests",
        baseline="bare aiohttp",
        target=None,
        workload="requesting:against_aiohttp",
    ),
    Row(
        name="evidence",
        what="Accumulating draws and updating the evidence",
        unit="draws",
        baseline="the formulas in NumPy, a draw at a time",
        target=20,
        workload="accumulating:match_evidence",
    ),
    Row(
        name="scan",
        what="Scanning 262,144 sorted tokens for atomic ones",
        unit="tokens",
        baseline="the same scan in Python",
        target=20,
        workload="scanning:scan",
    ),
    Row(
        name="sort",
        what="The same, with the sorting that a model does once",
        unit="tokens",
        baseline="`sorted` and the same scan in Python",
        target=None,
        workload="scanning:sort_and_scan",
    ),
    Row(
        name="audit",
        what="An audit from a fingerprint, on llama-server",
        unit="draws",
        baseline="the same draws one by one, in random order",
        target=3,
        workload="live_audit:on_llama_server",
        repeats=3,
    ),
)
ROWS = {row.name: row for row in _ROWS}
