"""Checks each event before Gradio sees it."""

import contextlib
import json

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD = "/gradio_api/upload"
LARGEST_EVENT = 2**20  # bytes


class SmallEventsOnly:
    """Gradio reads an event of any size into memory, and downloads any web address that stands in for a file."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        own_path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope.get("method") != "POST" or own_path == UPLOAD:
            return await self._app(scope, receive, send)
        body = b""
        with contextlib.suppress(ClientDisconnect):
            async for chunk in Request(scope, receive).stream():
                if len(body := body + chunk) > LARGEST_EVENT:
                    return await PlainTextResponse("The request is too large.", 413)(scope, receive, send)
        if _names_an_address(body):
            return await PlainTextResponse("Upload the file; addresses are not fetched.", 400)(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)


def _names_an_address(body: bytes) -> bool:
    paths: list[object] = []
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(body, object_hook=lambda item: paths.append(item.get("path")))
    return any("://" in str(path) for path in paths)
