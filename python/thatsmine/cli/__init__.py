"""The `thatsmine` command, and the exit status for each way in which it can end."""

import os
import sys

import click

from thatsmine.cli.atomic import atomic
from thatsmine.cli.audit import audit
from thatsmine.cli.bench import bench
from thatsmine.cli.demo import demo
from thatsmine.cli.enroll import enroll
from thatsmine.cli.identify import identify
from thatsmine.cli.simulate import simulate
from thatsmine.cli.verify import verify
from thatsmine.errors import InputError, ThatsmineError
from thatsmine.text import printable

BAD_INPUT, FAILURE, INTERRUPTED = 2, 4, 130


@click.group(
    commands=[audit, identify, enroll, verify, demo, simulate, atomic, bench],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="thatsmine")
def thatsmine() -> None:
    """Does this API serve my model?"""


def main() -> None:
    """Status 1 means `different`, so nothing else may end with it, as click and Python would."""
    try:
        with thatsmine.make_context("thatsmine", sys.argv[1:]) as context:
            thatsmine.invoke(context)
        status = 0
    except click.exceptions.Exit as finished:
        status = finished.exit_code
    except click.ClickException as error:
        error.show()
        status = BAD_INPUT
    except KeyboardInterrupt:
        status = _fail("Interrupted.", INTERRUPTED)
    except ThatsmineError as error:
        status = _fail(f"Error: {error}", BAD_INPUT if isinstance(error, InputError) else FAILURE)
    except BrokenPipeError:
        for stream in (sys.stdout, sys.stderr):  # Python would flush them again
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        status = FAILURE
    except Exception as error:
        if os.environ.get("THATSMINE_DEBUG"):
            sys.excepthook(*sys.exc_info())
        cause = f"{type(error).__name__}: {error}"
        status = _fail(f"Internal error ({cause}); set THATSMINE_DEBUG=1 for details.", FAILURE)
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    click.echo(printable(message, 1000), err=True)
    return status
