"""Starts the server."""

import contextlib
import os
import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import AsyncIterator
from pathlib import Path

from dbt_mass.errors import InputError, one_line
from dbt_mass.models.model import Model
from dbt_mass.server.guard import LOOPBACK, LoopbackGuard

LARGEST_UPLOAD = "4gb"


def serve(host: str, port: int, model: Model, region_model: Model, open_browser: bool = False) -> None:
    """Runs until it is interrupted."""
    # uvicorn raises the signal again once it has stopped; exiting by exception lets the uploads be deleted.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit(0))
    with (
        _listen(host, port) as listener,
        tempfile.TemporaryDirectory(prefix="dbt-mass-", ignore_cleanup_errors=True) as files,
    ):
        os.environ["GRADIO_TEMP_DIR"] = files  # Gradio reads this when it is imported.
        import gradio
        import uvicorn
        from fastapi import FastAPI

        from dbt_mass_webui.page import STYLE, build_page

        url = f"http://{'[::1]' if host == '::1' else host}:{listener.getsockname()[1]}"

        @contextlib.asynccontextmanager
        async def announce(_app: FastAPI) -> AsyncIterator[None]:
            print(f"dbt-mass is at {url} (Ctrl-C stops it)", flush=True)
            if open_browser:
                webbrowser.open(url)
            yield

        app = FastAPI(lifespan=announce, openapi_url=None)
        page = build_page(model, region_model, Path(files))
        gradio.mount_gradio_app(app, page, "/", ssr_mode=False, max_file_size=LARGEST_UPLOAD, **STYLE)
        # No access log: addresses hold the names of uploaded files.
        config = uvicorn.Config(LoopbackGuard(app), log_level="warning", access_log=False, timeout_graceful_shutdown=2)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if host not in LOOPBACK:
        raise InputError(f"the page has no login, so --host must be one of {', '.join(LOOPBACK)}")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if host == "::1" else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on port {port} ({one_line(error)}); choose another with --port") from error
