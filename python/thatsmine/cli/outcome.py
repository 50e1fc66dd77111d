"""How a command that reaches a result ends."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import click

from thatsmine.running.job import Job

if TYPE_CHECKING:
    from thatsmine.report.digest import Result

YES, NO, UNDECIDED, RELATED = 0, 1, 3, 5
EXIT_STATUS = {"match": YES, "identified": YES, "different": NO, "none": NO, "related": RELATED}


def carry_out(job: Job, *, dry_run: bool, as_json: bool) -> NoReturn:
    """Run an audit or an identification, and print what came of it."""
    import asyncio

    from thatsmine.cli.display import progress_display
    from thatsmine.running import dispatch

    if dry_run:
        _rehearse(job, as_json)
    result: Result
    with progress_display() as watcher:
        if job.purpose == "audit":
            result = asyncio.run(dispatch.audit(job, watcher))
        else:
            result = asyncio.run(dispatch.identify(job, watcher))
    finish(result, as_json)


def finish(result: Result, as_json: bool) -> NoReturn:
    from thatsmine.cli.display import print_result

    if as_json:
        print_json(result)
    else:
        print_result(result)
    raise click.exceptions.Exit(exit_status(result))


def print_json(document: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(document))


def exit_status(result: Result) -> int:
    from thatsmine.identifying.result import IdentifyResult

    if not isinstance(result, IdentifyResult):
        if not result.recomputed:
            return UNDECIDED
    elif result.rules_out_expected:
        return NO
    return EXIT_STATUS.get(result.verdict, UNDECIDED)


def _rehearse(job: Job, as_json: bool) -> NoReturn:
    from thatsmine.cli.display import progress_display
    from thatsmine.cli.dry_run import print_dry_run
    from thatsmine.running.dry_run import dry_run

    with progress_display() as watcher:
        found = dry_run(job, watcher)
    (print_json if as_json else print_dry_run)(found)
    raise click.exceptions.Exit(YES)
