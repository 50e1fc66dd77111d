"""A host that answers at once, in a process of its own, so that only the client is measured."""

import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from aiohttp import web

MODEL, TEXT = "trivial", "The"
_LISTING = msgspec.json.encode({"object": "list", "data": [{"id": MODEL, "object": "model"}]})
_COMPLETION = msgspec.json.encode(
    {
        "id": "chatcmpl-0",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": TEXT},
                "finish_reason": "length",
            }
        ],
        "usage": {"prompt_tokens": 40, "completion_tokens": 1, "total_tokens": 41},
    }
)


@contextmanager
def trivial_host() -> Iterator[str]:
    """Yields the base URL. Requests wait in the socket's queue until the process is up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        spawning = multiprocessing.get_context("spawn")  # llama.cpp's threads do not survive a fork
        process = spawning.Process(target=_serve, args=(listener,), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.kill()
            process.join()


def _serve(listener: socket.socket) -> None:
    async def reply(request: web.Request) -> web.Response:
        body = _COMPLETION if await request.read() else _LISTING
        return web.Response(body=body, content_type="application/json")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", reply)
    web.run_app(app, sock=listener, print=None, access_log=None)
