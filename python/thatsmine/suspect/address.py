"""Where an endpoint is, and the credentials that go to it."""

import base64
import ipaddress
import re
import urllib.request
from contextlib import suppress
from urllib.parse import unquote

from yarl import URL

from thatsmine.connection import Connection
from thatsmine.errors import EndpointError, InputError
from thatsmine.suspect.dialects import DIALECTS
from thatsmine.suspect.failures import Failure
from thatsmine.suspect.keys import key_for
from thatsmine.suspect.redaction import Redactor
from thatsmine.text import printable


class Address:
    """A base URL as the user typed it, taken apart.

    Attributes:
        bases: What the user may have meant, the likeliest first. They hold no secret.
        base: The one in use.
        model: The model that the URL names, if it does.
    """

    def __init__(self, connection: Connection) -> None:
        typed = _web_url(connection.base_url)
        if typed is None:
            # Not echoed: there is no telling which part of a malformed URL is a password.
            raise InputError("The base URL is malformed. Write it like http://localhost:8080/v1.")
        dialect = DIALECTS[connection.api]
        path, self.model = _without_route(typed.raw_path.rstrip("/"), connection.api)
        paths = _meant_paths(path, dialect.root)
        self.bases = [typed.origin().with_path(path, encoded=True) for path in paths]
        self.base = self.bases[0]
        self.proxy = _proxy_for(typed)
        self._query = typed.raw_query_string

        key = key_for(typed, connection.api_key_env)
        headers = dialect.headers(key)
        login = ""
        if typed.user or typed.password:
            if key:
                raise InputError("The base URL holds a login and a key is set too. Remove one.")
            login = base64.b64encode(f"{typed.user or ''}:{typed.password or ''}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
        replaced = {name.lower() for name in connection.headers}
        self.headers = {name: v for name, v in headers.items() if name.lower() not in replaced}
        self.headers |= connection.headers

        self.redactor = Redactor(
            [
                key or "",
                login,
                typed.password or typed.user or "",
                (self.proxy and self.proxy.password) or "",
                *(value for value in typed.query.values() if len(value) >= 8),
                *(re.sub(r"(?i)^(bearer|basic) +", "", v) for v in connection.headers.values()),
                *connection.body_secrets,
            ]
        )

    def route(self, name: str) -> URL:
        """The URL to request. It carries the query, so it is not for showing."""
        path, _, query = name.partition("?")
        queries = "&".join(dict.fromkeys(filter(None, [*self._query.split("&"), query])))
        return URL(f"{str(self.base).rstrip('/')}/{path}?{queries}", encoded=True)

    def quote(self, text: str, limit: int = 200) -> str:
        """The host's text, without our secrets and fit for a terminal."""
        return printable(self.redactor.hide_all(text).strip(), limit)

    def error(self, failure: Failure, advice: str | None = None) -> EndpointError:
        """The one line that tells a user of a failure that retrying did not cure."""
        said = f' ("{self.quote(failure.said)}")' if failure.said.strip() else ""
        cause = printable(self.redactor.hide(failure.cause))
        return EndpointError(f"{self.base} {cause}{said}. {advice or failure.advice}")


def _web_url(text: str) -> URL | None:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and re.fullmatch(r"[\w.:%-]+", url.raw_host or ""):
            (url.host or "").encode("idna")  # the resolver raises on an empty or overlong label
            return url
    return None


def _without_route(path: str, api: str) -> tuple[str, str | None]:
    for other, dialect in DIALECTS.items():
        if found := re.search(f"/{dialect.route_pattern or dialect.route}$", path):
            if other != api:
                raise InputError(
                    f"The base URL ends in {found[0]}. Remove that, or pass --api {other}."
                )
            return path[: found.start()], unquote(found.groupdict().get("model", "")) or None
    return path, None


def _meant_paths(path: str, root: str) -> list[str]:
    if path.rpartition("/")[2] == root:
        return [path]
    stem = path.removesuffix("/v1")  # typed by habit, for an API that has another root
    rooted = f"{stem}/{root}".rstrip("/")
    # llama-server answers at its origin too, but in a format of its own.
    return list(dict.fromkeys([path, rooted] if path and stem == path else [rooted, path]))


def _proxy_for(url: URL) -> URL | None:
    # aiohttp's trust_env would do this too, but it also sends the host logins from .netrc.
    proxies = urllib.request.getproxies()
    scheme = url.scheme if url.scheme in proxies else "all"
    setting = proxies.get(scheme)
    host = url.host or ""
    if not setting or _is_loopback(host) or urllib.request.proxy_bypass(f"{host}:{url.port}"):
        return None
    proxy = _web_url(setting if "://" in setting else f"http://{setting}")
    if proxy is None:
        raise InputError(f"{scheme.upper()}_PROXY is not an HTTP proxy's URL. Fix or unset it.")
    return proxy


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
