"""The `thatsmine` command, and the exit status for each way in which it can end."""

import io
import os
import signal
import sys
from types import FrameType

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
    """Does this API serve my model?

    \b
    Try it:       thatsmine demo
    Is it mine?   thatsmine audit model.gguf --base-url URL
    Quantized?    thatsmine identify model.gguf --quantize Q4_K_M --base-url URL
    """


def main() -> None:
    """Status 1 means `different`, so nothing else may end with it, as click and Python would."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a verdict must not be lost to a narrow locale
        sys.stdout.reconfigure(errors="backslashreplace")
    usual = signal.signal(signal.SIGTERM, _interrupt)
    try:
        status = _run()
    except OSError:  # even the complaint could not be written
        status = FAILURE
    finally:
        signal.signal(signal.SIGTERM, usual)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again, and exit with a status of its own
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def _run() -> int:
    try:
        with thatsmine.make_context("thatsmine", sys.argv[1:]) as context:
            thatsmine.invoke(context)
        return 0
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.exceptions.NoArgsIsHelpError as bare:
        bare.show()
        return BAD_INPUT
    except click.UsageError as error:
        return _fail(f"Error: {_in_one_line(error)}", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    except ThatsmineError as error:
        return _fail(f"Error: {error}", BAD_INPUT if isinstance(error, InputError) else FAILURE)
    except BrokenPipeError:
        return FAILURE
    except (Exception, SystemExit) as error:
        if os.environ.get("THATSMINE_DEBUG"):
            sys.excepthook(*sys.exc_info())
        cause = f"{type(error).__name__}: {error}"
        return _fail(f"Internal error ({cause}); set THATSMINE_DEBUG=1 for details.", FAILURE)


def _in_one_line(error: click.UsageError) -> str:
    cause = " ".join(error.format_message().split())
    stop = "" if cause.rstrip(")").endswith((".", "?")) else "."
    return f"{cause}{stop} See `{error.ctx.command_path if error.ctx else 'thatsmine'} --help`."


def _interrupt(number: int, frame: FrameType | None) -> None:
    """End as on Ctrl-C, which deletes scratch copies of a model; they can be gigabytes."""
    handler = signal.getsignal(signal.SIGINT)  # asyncio installs its own
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def _fail(message: str, status: int) -> int:
    click.echo(printable(message, 1000), err=True)
    return status
