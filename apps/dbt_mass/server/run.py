"""Serves a workspace: the page and MONAI Label's routes, on one port."""

import gc
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import filelock
from starlette.types import ASGIApp

from dbt_mass.errors import InputError
from dbt_mass.server import hosting
from dbt_mass.server.accounts import can_tell_accounts_apart
from dbt_mass.server.guard import LOOPBACK, KeyGuard, OwnerGuard
from dbt_mass.workspace.annotators import keys_for, owners_key
from dbt_mass.workspace.choosing import DEFAULT_STRATEGY
from dbt_mass.workspace.desk import Desk
from dbt_mass.workspace.store import Workspace
from dbt_mass.workspace.uploads import tidy_uploads

EVERYWHERE = ("0.0.0.0", "::", "")


def serve(
    workspace: Workspace,
    host: str,
    port: int,
    annotators: Sequence[str] = (),
    set_up: Callable[[], None] = lambda: None,
    open_browser: bool = False,
) -> None:
    """Runs until it is interrupted. `set_up` is called once the port and the workspace are known to be free."""
    with _alone_in(workspace), hosting.listening(host, port) as listener:
        keys = keys_for(workspace, annotators) if annotators or host not in LOOPBACK else {}
        set_up()
        gc.disable()  # These imports make a million lasting objects, which it would visit again and again.
        import gradio

        from dbt_mass.label.app import LabelApp
        from dbt_mass.label.routes import add_routes
        from dbt_mass_webui.page import MOUNT_OPTIONS, build_page

        gc.freeze()
        gc.enable()
        name = socket.gethostname() if host in EVERYWHERE else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{listener.getsockname()[1]}"
        guard: Callable[[ASGIApp], ASGIApp] = partial(KeyGuard, annotators=keys) if keys else OwnerGuard
        if not keys and not can_tell_accounts_apart():
            url += f"/{owners_key(workspace)}"
            guard = partial(KeyGuard, annotators={owners_key(workspace): ""})
        own = "".join(f"\n  {annotator}: {url}/{key}" for key, annotator in keys.items())
        message = f"dbt-mass is at {'these addresses' if keys else url}, for a browser or 3D Slicer (Ctrl-C stops it)"
        desk = Desk(workspace)
        label_app = LabelApp(desk)
        app = hosting.announcing(message + own, url if open_browser and not keys else None)
        add_routes(app, label_app)
        gradio.mount_gradio_app(app, build_page(desk), "/", **MOUNT_OPTIONS)
        with _working(desk, label_app.datastore.downloads.close):
            # Without keys there is no proxy, and a header must not change whose connection it is.
            hosting.run(guard(app), listener, proxy_headers=bool(keys))


@contextmanager
def _alone_in(workspace: Workspace) -> Iterator[None]:
    try:
        held = filelock.FileLock(workspace.folder / ".server.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"another server is using the workspace {workspace.folder}") from None
    with held:
        yield


@contextmanager
def _working(desk: Desk, close_downloads: Callable[[], None]) -> Iterator[None]:
    tidy_uploads(desk.workspace)
    desk.background.start()
    try:
        desk.prepare_ahead(DEFAULT_STRATEGY)
        desk.jobs.resume()
        yield
    finally:
        desk.jobs.interrupt()
        close_downloads()
        desk.background.stop()
        desk.workspace.database.close()  # which folds its journal back into the one file
