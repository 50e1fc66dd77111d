"""When an audit ends, and how."""

from thatsmine.auditing.outcome import Ending
from thatsmine.auditing.tally import PAIRS_BEFORE_DOUBT, Tally
from thatsmine.evidence import host_checks, pools
from thatsmine.evidence.logprobs import LogprobFit
from thatsmine.evidence.quirks import shows_quirks
from thatsmine.evidence.replies import Replies
from thatsmine.evidence.token_counts import Counted, read_token_counts

KINSHIP = 0.42  # above this agreement, a host beyond tolerance may still be a copy
SECOND_LOOKS = 6  # rounds to sharpen an agreement that is near that
PATIENCE = 1500  # draws before an ending that rests on something other than an e-value
SILENT_DRAWS = 32


def judge(tally: Tally, log_threshold: float, cut_short: bool) -> Ending | None:
    if tally.logprobs:
        return _meaning_of_logprobs(tally.logprobs, tally.owner)
    if tally.log_match >= log_threshold:
        return Ending.AGREES
    if tally.log_different < log_threshold:
        ending = _dead_end(tally, cut_short)
    elif host_checks.has_several_backends(tally.replies):
        ending = Ending.SEVERAL_BACKENDS
    else:
        ending = _meaning_of_difference(tally)
    return ending or (Ending.OUT_OF_DRAWS if cut_short else None)


def _meaning_of_difference(tally: Tally) -> Ending | None:
    """No copy within tolerance answers these prompts so. Rule out the other explanations."""
    if rival := tally.leading_route:
        counts = {read_token_counts(tally.replies[table]) for table in (0, rival)}
        return Ending.OTHER_PROMPT if counts == {Counted.OTHER_PROMPTS} else Ending.SERVES_RIVAL
    assert tally.contrast
    if tally.recheck_passed is False:
        return Ending.OTHER_PROMPT
    if tally.needs_recheck:
        return None
    replies, agreement = tally.owner, tally.agreement.estimate
    steady = host_checks.is_steady(replies.rounds, tally.contrast.cells)
    if not steady or host_checks.has_drifted(replies) or pools.is_pooled(replies):
        return Ending.UNSTEADY
    if read_token_counts(replies) is Counted.OTHER_PROMPTS:
        return Ending.OTHER_PROMPT
    is_borderline = agreement > 0.8 * KINSHIP and tally.second_looks < SECOND_LOOKS
    if is_borderline or tally.agreement.pairs < PAIRS_BEFORE_DOUBT:  # it is not yet measured
        return None
    is_close = agreement >= KINSHIP or shows_quirks(replies)
    return Ending.CLOSE_BUT_BEYOND if is_close else Ending.CONTRADICTS


def _meaning_of_logprobs(fit: LogprobFit, replies: Replies) -> Ending:
    if fit.shares_quirks:
        return Ending.LOGPROBS_AGREE
    if not fit.is_unrelated:
        return Ending.LOGPROBS_UNCLEAR
    if read_token_counts(replies) is Counted.OTHER_PROMPTS:
        return Ending.OTHER_PROMPT
    is_mixed = host_checks.has_several_backends([replies])
    return Ending.SEVERAL_BACKENDS if is_mixed else Ending.LOGPROBS_DIFFER


def _dead_end(tally: Tally, cut_short: bool) -> Ending | None:
    replies = tally.owner
    if host_checks.is_silent(replies) and (cut_short or replies.total >= SILENT_DRAWS):
        return Ending.NO_TOKENS
    if replies.total < PATIENCE or not tally.in_doubt:
        return None
    if host_checks.is_constant(replies):
        return Ending.CONSTANT
    return Ending.OTHER_PROMPT if read_token_counts(replies) is Counted.OTHER_PROMPTS else None
