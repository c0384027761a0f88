"""Keeps strangers, and other sites' pages, away from a server that holds patients' scans."""

import hmac
from collections import deque
from collections.abc import Mapping

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dbt_mass.server.accounts import is_another_accounts

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# The browser itself then refuses to load anything from, or send anything to, another address.
OWN_ORIGIN_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
LARGEST_FILE, LARGEST_JSON = 4 * 2**30, 64 * 2**20


class LoopbackGuard:
    """Refuses a foreign Host, which is how DNS rebinding looks, and any request that another origin's page makes."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", OWN_ORIGIN_ONLY)
                headers.setdefault("Referrer-Policy", "same-origin")  # An address can hold a key.
            await send(message)

        refusal = None if scope["type"] == "lifespan" else self._refusal(scope) or _too_large(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name in LOOPBACK and _is_own_origin(headers):
            return None
        return PlainTextResponse("dbt-mass answers only its own page on this computer.", 403)


class OwnerGuard(LoopbackGuard):
    """Also refuses the computer's other accounts, to which the workspace's folder is closed."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(app)
        self._let_in: deque[object] = deque(maxlen=64)

    def _refusal(self, scope: Scope) -> Response | None:
        # Looking takes milliseconds. One connection's requests share this very object, which no later one gets.
        client = scope["client"]
        if not any(client is known for known in self._let_in):
            if client is None or is_another_accounts(client[1], scope["server"][1]):
                return PlainTextResponse("dbt-mass answers only the account that started it; others need a key.", 403)
            self._let_in.append(client)
        return super()._refusal(scope)


class KeyGuard(LoopbackGuard):
    """Answers only under `/<key>/`, by any host name, and tells the app whose key it is, if it has a name."""

    def __init__(self, app: ASGIApp, annotators: Mapping[str, str]) -> None:
        super().__init__(app)
        self._annotators = annotators

    def _refusal(self, scope: Scope) -> Response | None:
        given, slash, _ = scope["path"][1:].partition("/")
        key = next((key for key in self._annotators if hmac.compare_digest(key.encode(), given.encode())), None)
        if key is None or not _is_own_origin(Headers(scope=scope)):
            return PlainTextResponse("dbt-mass needs the whole address that you were given, with its key.", 403)
        scope["root_path"] = f"/{key}"
        if annotator := self._annotators[key]:
            scope["annotator"] = annotator
        return None if slash else RedirectResponse(f"/{key}/")


def _is_own_origin(headers: Headers) -> bool:
    host = headers.get("host", "").lower()
    return headers.get("origin", f"http://{host}").lower() in (f"http://{host}", f"https://{host}")


def _too_large(headers: Headers) -> Response | None:
    if "transfer-encoding" in headers:
        return PlainTextResponse("A request must state its length.", 411)
    limit = LARGEST_FILE if headers.get("content-type", "").startswith("multipart/") else LARGEST_JSON
    if int(headers.get("content-length", 0)) > limit:
        return PlainTextResponse(f"The request is over the limit of {limit // 2**20:,} MB.", 413)
    return None
