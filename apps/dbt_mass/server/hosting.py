"""Holds a port and a private folder for uploads for as long as a server runs."""

import contextlib
import errno
import os
import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any

from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.scratch import temporary_folder

if TYPE_CHECKING:
    from fastapi import FastAPI
    from starlette.types import ASGIApp


@contextlib.contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    """Import Gradio only inside this: that is when it learns where uploads go. They are deleted at the end."""
    # uvicorn raises the signal again once it has stopped; exiting by exception lets the uploads be deleted.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit(0))
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        option = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise InputError(
            f"cannot listen on {host} port {port} ({one_line(error)}); choose another with {option}"
        ) from error
    with listener, _private_files():
        yield listener


@contextlib.contextmanager
def _private_files() -> Iterator[None]:
    """One folder for all that the server stores for a while. What a killed server left goes at the next start."""
    with temporary_folder() as folder:
        os.environ["GRADIO_TEMP_DIR"] = str(folder)
        usual, tempfile.tempdir = tempfile.tempdir, str(folder)  # for unpacked zips and downloads
        try:
            yield
        finally:
            tempfile.tempdir = usual


def announcing(message: str, url_to_open: str | None = None) -> FastAPI:
    """An empty app that prints `message` once it answers."""
    from fastapi import FastAPI

    @contextlib.asynccontextmanager
    async def announce(_app: FastAPI) -> AsyncIterator[None]:
        print(message, flush=True)
        if url_to_open:
            webbrowser.open(url_to_open)
        yield

    return FastAPI(lifespan=announce, openapi_url=None)


def run(app: ASGIApp, listener: socket.socket, **settings: Any) -> None:
    """Until it is interrupted. There is no access log, since addresses can hold keys and the names of files."""
    import uvicorn

    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2, **settings)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
