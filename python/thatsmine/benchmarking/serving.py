"""Running another program's server on localhost for the length of a block."""

import signal
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from thatsmine.errors import ThatsmineError

LOCALHOST = "127.0.0.1"
STARTUP_SECONDS = 120
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # ignores HTTP_PROXY


class NotServing(ThatsmineError):
    """`output` is the end of what the program wrote."""

    def __init__(self, program: object, output: str) -> None:
        super().__init__(f"{program} did not start")
        self.output = output
        self.add_note(output)


def free_port() -> int:
    with socket.create_server((LOCALHOST, 0)) as placeholder:
        return int(placeholder.getsockname()[1])


@contextmanager
def serving(
    command: Sequence[object], port: int, environment: Mapping[str, str], stop: int = signal.SIGKILL
) -> Iterator[str]:
    """Yields the base URL, with its /v1, once the server answers there."""
    base_url = f"http://{LOCALHOST}:{port}/v1"
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen([*map(str, command)], stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not _is_ready(base_url):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise NotServing(command[0], Path(log.name).read_text(errors="replace")[-3000:])
                time.sleep(0.05)
            yield base_url
        finally:
            process.send_signal(stop)


def _is_ready(base_url: str) -> bool:
    try:
        DIRECT.open(f"{base_url}/models", timeout=5).close()
    except urllib.error.HTTPError as error:
        return error.code != 503  # 503 while it loads; 401 means that it is up and wants a key
    except OSError:
        return False
    return True
