"""Serving a mock's routes on a free localhost port."""

from contextlib import asynccontextmanager

from aiohttp import web

from support.servers import LOCALHOST, in_thread


def serving(*routes):
    """A context manager that yields the server's origin."""
    return in_thread(_serving(routes))


@asynccontextmanager
async def _serving(routes):
    app = web.Application()
    app.add_routes(routes)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, LOCALHOST, 0).start()
    try:
        yield f"http://{LOCALHOST}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
