"""Where an endpoint is, which credentials it may see, and how to keep those out of messages."""

import base64
import ipaddress
import os
import re
import urllib.request
from contextlib import suppress

from yarl import URL

from thatsmine.errors import EndpointError, InputError
from thatsmine.suspect.dialects import DIALECTS, Dialect
from thatsmine.suspect.failures import Failure
from thatsmine.text import printable

_OPENAI = "https://api.openai.com"


class Address:
    """A base URL as the user typed it, taken apart. `base` holds no secret."""

    def __init__(self, base_url: str, dialect: Dialect, api_key_env: str | None) -> None:
        typed = _web_url(base_url)
        if typed is None:
            # Not echoed: there is no telling which part of a malformed URL is a password.
            raise InputError("The base URL is malformed. Write it like http://localhost:8080/v1.")
        self.base = typed.origin().with_path(_without_route(typed.raw_path, dialect), encoded=True)
        self.proxy = _proxy_for(typed)
        self._query = typed.raw_query_string

        key = _named_key(api_key_env) if api_key_env is not None else _openai_key(typed)
        self.headers = dialect.headers(key)
        login = None
        if typed.user or typed.password:
            if key:
                raise InputError("The base URL holds a login and a key is set too. Remove one.")
            login = base64.b64encode(f"{typed.user or ''}:{typed.password or ''}".encode()).decode()
            self.headers["Authorization"] = f"Basic {login}"

        secrets = [key, login, typed.password or typed.user, self.proxy and self.proxy.password]
        secrets += [value for value in typed.query.values() if len(value) >= 8]
        self._secrets = _with_fragments([str(secret) for secret in secrets if secret])

    def route(self, name: str) -> URL:
        """The URL to request. It carries the query, so it is not for showing."""
        return URL(f"{self.base / name}?{self._query}", encoded=True)

    def quote(self, text: str, limit: int = 200) -> str:
        """The host's text, without our secrets and fit for a terminal."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return printable(text.strip(), limit)

    def error(self, failure: Failure, advice: str | None = None) -> EndpointError:
        """The one line that tells a user of a failure that retrying did not cure."""
        said = f' ("{self.quote(failure.said)}")' if failure.said.strip() else ""
        return EndpointError(f"{self.base} {failure.cause}{said}. {advice or failure.advice}")


def _web_url(text: str) -> URL | None:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and re.fullmatch(r"[\w.:%-]+", url.raw_host or ""):
            (url.host or "").encode("idna")  # the resolver raises on an empty or overlong label
            return url
    return None


def _without_route(path: str, dialect: Dialect) -> str:
    path = path.rstrip("/")
    for api, other in sorted(DIALECTS.items(), key=lambda item: -len(item[1].route)):
        if path.endswith(f"/{other.route}"):
            if other is not dialect:
                raise InputError(
                    f"The base URL ends in /{other.route}. Remove that, or pass --api {api}."
                )
            return path.removesuffix(f"/{other.route}")
    return path


def _named_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    # People pass the key itself by mistake, so only what looks like a name is echoed.
    name = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else "that --api-key-env names"
    if not key:
        raise InputError(f"The environment variable {name} is not set. Export the key in it.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The environment variable {name} holds more than a key. Set it again.")
    return key


def _openai_key(url: URL) -> str | None:
    """OPENAI_API_KEY, if this is a host that it was meant for."""
    homes = (_web_url(home) for home in (_OPENAI, os.environ.get("OPENAI_BASE_URL", "")))
    origins = {(home.scheme, home.host, home.port) for home in homes if home}
    if (url.scheme, url.host, url.port) in origins and os.environ.get("OPENAI_API_KEY"):
        return _named_key("OPENAI_API_KEY")
    return None


def _proxy_for(url: URL) -> URL | None:
    # aiohttp's trust_env would do this too, but it also sends the host logins from .netrc.
    setting = urllib.request.getproxies().get(url.scheme)
    host = url.host or ""
    if not setting or _is_loopback(host) or urllib.request.proxy_bypass(f"{host}:{url.port}"):
        return None
    proxy = _web_url(setting if "://" in setting else f"http://{setting}")
    if proxy is None:
        raise InputError(f"{url.scheme.upper()}_PROXY is not an HTTP proxy's URL. Fix or unset it.")
    return proxy


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _with_fragments(secrets: list[str]) -> list[str]:
    """Longest first. The fragments catch an echo whose punctuation the host has escaped."""
    fragments = [run for secret in secrets for run in re.findall(r"[A-Za-z0-9]{6,}", secret)]
    return sorted({*secrets, *fragments}, key=len, reverse=True)
