"""A dry run in the terminal."""

from rich.table import Column, Table

from thatsmine.cli.display import plain_console
from thatsmine.running.dry_run import DryRun
from thatsmine.text import printable

CAVEAT = (
    "These are medians of rehearsals under llama-server's default samplers. Other settings, and "
    "files that are not listed, can take more. A host that accepts `n` needs fewer requests."
)


def print_dry_run(found: DryRun) -> None:
    figures = (Column(name, justify="right") for name in ("Draws", "Requests", "Input tokens"))
    served, verdict = (Column(name, overflow="fold") for name in ("If it serves", "Verdict"))
    table = Table(served, verdict, *figures, box=None, pad_edge=False)
    for outlook in found.outlooks:
        alike = f", together with {', '.join(outlook.inseparable)}" if outlook.inseparable else ""
        counts = outlook.draws, outlook.requests, outlook.input_tokens
        words = printable(outlook.serves), printable(outlook.verdict + alike, 1000)
        table.add_row(*words, *(f"{count:,}" for count in counts))
    console = plain_console()
    console.print(
        f"Nothing was sent. The local work took {found.local_seconds:g} s, and is kept.\n"
    )
    console.print(table)
    console.print(f"\n{CAVEAT}")
    for digest in found.fingerprints:
        console.print(f"Fingerprint: {digest}", soft_wrap=True)
