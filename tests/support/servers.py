"""Real servers on free localhost ports. Each context manager yields a base URL, with its /v1."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import urllib.request
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from thatsmine.benchmarking.serving import DIRECT, LOCALHOST, free_port, serving
from thatsmine.cache import cache_folder

# Later flags override these. Threads spin while they wait, so they are slow on a busy machine.
THREADS = "1"

# conda-forge's build has no AVX kernels, but hands batches of 32 tokens or more to BLAS. So it is
# several times faster with many requests in flight, and the slots also cap `n`.
LLAMA_SERVER_FLAGS = (
    *("--ctx-size", "4096", "--parallel", "32", "--kv-unified", "--cache-ram", "0"),
    *("--flash-attn", "on", "--threads", THREADS, "--threads-http", "40"),
    *("--no-warmup", "--fit", "off"),
)
LLAMA_CPP_PYTHON_FLAGS = (
    *("--n_ctx", "512", "--logits_all", "false", "--flash_attn", "true", "--verbose", "false"),
    *("--n_threads", THREADS, "--n_threads_batch", THREADS, "--use_mlock", "false"),
    *("--interrupt_requests", "false"),
)


def llama_server(path, *flags):
    """llama.cpp's own server. For chat, a model with no template gets ChatML."""
    return _running([_llama_server_program(), "--model", path, *LLAMA_SERVER_FLAGS, *flags])


def llama_cpp_python_server(path, *flags):
    """llama-cpp-python's server. For chat, a model with no template gets Llama 2's format."""
    program = [sys.executable, "-m", "llama_cpp.server"]
    return _running([*program, "--model", path, *LLAMA_CPP_PYTHON_FLAGS, *flags])


@contextmanager
def ollama(path, *modelfile_lines, program="ollama"):
    """Ollama with one model, in a home of its own. Its cloud features are off."""
    with tempfile.TemporaryDirectory() as home:
        port = free_port()
        environment = os.environ | {
            "HOME": home,
            "OLLAMA_MODELS": f"{home}/models",
            "OLLAMA_HOST": f"{LOCALHOST}:{port}",
            "OLLAMA_NO_CLOUD": "1",
        }
        settings = [f"PARAMETER num_thread {THREADS}", "PARAMETER num_ctx 512"]
        modelfile = Path(home, "Modelfile")
        modelfile.write_text(
            "\n".join([f"FROM {Path(path).resolve()}", *settings, *modelfile_lines])
        )
        # Asked to stop, and not killed, so that it ends the child which runs the model.
        with serving([program, "serve"], port, environment, signal.SIGTERM) as base_url:
            create = [program, "create", "served", "--file", modelfile]
            subprocess.run(create, env=environment, check=True, capture_output=True)
            yield base_url


def proxy(base_url, add):
    """A gateway that sets the fields `add`, or `add(body)`, in each request, as a host would."""
    return in_thread(_proxy(base_url, add))


def post(url, body):
    """The JSON reply to one request."""
    headers = {"Content-Type": "application/json"}
    with DIRECT.open(urllib.request.Request(url, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


@contextmanager
def in_thread(server):
    """Run an async context manager on a loop of its own, and yield what it yields."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        value = asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
        try:
            yield value
        finally:
            asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@asynccontextmanager
async def _proxy(base_url, add):
    async def forward(request):
        body = await request.json() if request.method == "POST" else None
        body = body and body | (add(body) if callable(add) else add)
        url = f"{base_url}/{request.match_info['route']}"
        key = {name: value for name, value in request.headers.items() if name == "Authorization"}
        async with session.request(request.method, url, json=body, headers=key) as reply:
            return web.Response(
                body=await reply.read(), status=reply.status, content_type=reply.content_type
            )

    app = web.Application()
    app.router.add_route("*", "/v1/{route:.*}", forward)
    # A fresh connection each time, so that one the server has closed never looks like its fault.
    connector = aiohttp.TCPConnector(force_close=True)
    async with aiohttp.ClientSession(connector=connector) as session:
        runner = web.AppRunner(app, handler_cancellation=True)
        await runner.setup()
        try:
            await web.TCPSite(runner, LOCALHOST, 0).start()
            yield f"http://{LOCALHOST}:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()


def _running(command):
    port = free_port()
    # llama-cpp-python's server lets these two variables override its flags.
    environment = os.environ | {"HOST": LOCALHOST, "PORT": str(port)}
    return serving([*command, "--host", LOCALHOST, "--port", port], port, environment)


def _llama_server_program():
    if program := shutil.which("llama-server"):
        return program
    prefix = cache_folder("llama-server").resolve() / "conda"
    fetched = prefix / "complete"
    if not fetched.exists():
        if not shutil.which("micromamba"):
            _do_without("neither llama-server nor micromamba is on PATH")
        shutil.rmtree(prefix, ignore_errors=True)
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        package = ["--override-channels", "--channel", "conda-forge", "llama.cpp=*=cpu*"]
        result = subprocess.run([*create, *package], capture_output=True, text=True)
        if result.returncode:
            _do_without(f"micromamba could not fetch llama.cpp: {result.stderr[-500:]}")
        fetched.touch()
    return prefix / "bin" / "llama-server"


def _do_without(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
