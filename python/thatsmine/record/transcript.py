"""The ledger of the paper's methods, which keep their own counts: it only lists their rounds."""

from collections.abc import Iterable, Sequence

from thatsmine.draws import Answer, Ask
from thatsmine.probes.pool import Table
from thatsmine.procedure import Step, UnsoundStep


class Asked(Step, frozen=True):
    """Its `probes` number its own prompts."""

    prompts: list[str]


class Transcript:
    step_types = Asked
    tables: Sequence[Table] = ()
    is_settled = True
    log_threshold = 0.0

    def use(self, index: int, table: Table) -> None:
        raise UnsoundStep("the paper's methods have no tables")

    def rows_read(self, step: Asked) -> Iterable[tuple[int, int]]:
        return ()

    def asks(self, step: Asked) -> list[Ask]:
        return [Ask(*pair) for pair in zip(step.prompts, step.counts, strict=True)]

    def settle(self, step: Asked, answers: Sequence[Answer]) -> None:
        """No verdict rests on them."""

    def log_evidence(self) -> dict[str, float]:
        return {}


def step_for(asks: Sequence[Ask]) -> Asked:
    prompts, counts = [ask.prompt for ask in asks], [ask.count for ask in asks]
    return Asked(probes=list(range(len(asks))), counts=counts, prompts=prompts)
