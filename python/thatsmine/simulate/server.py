"""An OpenAI-compatible HTTP server in front of a simulated host."""

import asyncio
import hmac
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from thatsmine.errors import InputError
from thatsmine.model import Model
from thatsmine.simulate import wire
from thatsmine.simulate.host import Host
from thatsmine.simulate.settings import Settings
from thatsmine.text import printable


@asynccontextmanager
async def serve(
    model: Model,
    settings: Settings,
    *,
    port: int = 0,
    name: str | None = None,
    seed: int | None = None,
    address: str = "127.0.0.1",
    api_key: str | None = None,
) -> AsyncIterator[str]:
    """Serve `model` under `name`, and yield the base URL. Port 0 picks a free one.

    `seed` fixes the draws of requests that bring no seed of their own.
    """
    host = Host(model, settings, seed)
    app = _application(model, host, name or model.name, api_key)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1, access_log=None)
    await runner.setup()
    worker = asyncio.create_task(host.run())
    try:
        try:
            await web.TCPSite(runner, address, port).start()
        except (OSError, UnicodeError) as error:
            raise InputError(
                f"Cannot listen on {printable(address)}, port {port} ({printable(str(error))}); "
                "choose another address or port."
            ) from error
        bound_address, bound_port = runner.addresses[0][:2]
        authority = f"[{bound_address}]" if ":" in bound_address else bound_address
        yield f"http://{authority}:{bound_port}/v1"
    finally:
        await runner.cleanup()
        worker.cancel()


def _application(model: Model, host: Host, name: str, api_key: str | None) -> web.Application:
    listing = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "thatsmine"}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if api_key is not None and not _holds_key(request, api_key):
            return _error(401, "The API key is missing or wrong.", "invalid_api_key")
        try:
            return await handler(request)
        except (InputError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return _error(400, str(error))
        except web.HTTPClientError as error:
            return _error(error.status, error.reason)

    async def list_models(_: web.Request) -> web.Response:
        return _json({"object": "list", "data": [listing]})

    async def complete(kind: type[wire.Request], request: web.Request) -> web.Response:
        asked = msgspec.json.decode(await request.read(), type=kind)
        if asked.model not in (None, name):
            return _error(404, f"The only model here is {name}.", "model_not_found")
        prompt = model.prompt(asked.text(), asked.api, asked.rendering())
        choices = [
            wire.Choice(
                [model.vocabulary.pieces[token] for token in reply],
                "stop" if host.has_ended(reply) else "length",
            )
            for reply in await host.generate(prompt, asked.n or 1, asked.limit(), asked.seed)
        ]
        if not asked.stream:
            return _json(asked.reply(name, choices, len(prompt)))
        events = [*map(msgspec.json.encode, asked.chunks(name, choices, len(prompt))), b"[DONE]"]
        body = b"".join(b"data: %s\n\n" % event for event in events)
        return web.Response(body=body, content_type="text/event-stream")

    app = web.Application(middlewares=[guard])
    app.router.add_get("/v1/models", list_models)
    app.router.add_post("/v1/chat/completions", partial(complete, wire.ChatRequest))
    app.router.add_post("/v1/completions", partial(complete, wire.CompletionRequest))
    return app


def _holds_key(request: web.Request, api_key: str) -> bool:
    offered = request.headers.get("Authorization", "").encode(errors="surrogateescape")
    return hmac.compare_digest(offered, f"Bearer {api_key}".encode(errors="surrogateescape"))


def _json(document: wire.Json, status: int = 200) -> web.Response:
    body = msgspec.json.encode(document)
    return web.Response(body=body, status=status, content_type="application/json")


def _error(status: int, message: str, code: str | None = None) -> web.Response:
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return _json({"error": error}, status)
