"""The routes that Slicer calls, and none of MONAI Label's others. They are plain functions, so each gets a thread."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, FastAPI, Form, HTTPException, Request, UploadFile
from fastapi.responses import FileResponse, JSONResponse, Response
from starlette.background import BackgroundTask
from urllib3 import encode_multipart_formdata

from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.scratch import temporary_folder
from dbt_mass.label.app import LabelApp
from dbt_mass.label.datastore import LabelParams, UploadParams
from dbt_mass.label.handles import Handle, find_handle
from dbt_mass.label.params import as_json, checked, reader_of
from dbt_mass.label.train_tasks import as_task
from dbt_mass.workspace.cases import UnknownCaseError

BINARY = "application/octet-stream"
EXTENSION = re.compile(r"(\.seg)?\.[a-z]{2,5}(\.gz)?$")

router = APIRouter()


class Caller:
    """The app, as one request's annotator reaches it."""

    def __init__(self, request: Request) -> None:
        self.app: LabelApp = request.app.state.monai_label
        self.desk, self.datastore, self.annotator = self.app.desk, self.app.datastore, request.scope.get("annotator")

    def reader(self, params: dict[str, Any]) -> str:
        return reader_of(self.annotator, params)

    def handle(self, name: str, params: dict[str, Any] | None = None) -> Handle:
        return find_handle(self.desk.workspace, name, self.reader(params or {}))

    def request(self, params: dict[str, Any] | None, **named: object) -> dict[str, Any]:
        """The client's parameters stay apart, so that they override nothing."""
        return {**named, "reader": self.reader(params or {}), "params": params or {}}


Calling = Annotated[Caller, Depends()]
JsonForm = Annotated[str, Form()]
JsonBody = Annotated[dict[str, Any] | None, Body()]


def add_routes(server: FastAPI, app: LabelApp) -> None:
    server.state.monai_label = app
    server.include_router(router)
    for kind in (InputError, OSError):
        server.add_exception_handler(kind, _explain)


@router.get("/auth/")
def auth() -> dict[str, bool]:
    return {"enabled": False}


@router.get("/info/")
def info(caller: Calling) -> Response:
    return _json(caller.app.info())


@router.post("/activelearning/{strategy}")
def next_sample(caller: Calling, strategy: str, params: JsonBody = None) -> Response:
    return _json(_chosen(caller.app.strategies, strategy)(caller.request(params), caller.datastore))


@router.post("/infer/{model}")
def infer(caller: Calling, model: str, image: str = "", session_id: str = "", params: JsonForm = "") -> Response:
    values = as_json(params)
    request = caller.request(values, image=caller.handle(session_id or image, values))
    _, reply = _chosen(caller.app.models, model)(request)
    mask = (f"{secrets.token_hex(8)}.nrrd", reply.pop("content"), BINARY)
    body, media_type = encode_multipart_formdata({"params": msgspec.json.encode(reply), "image": mask})
    return Response(body, media_type=media_type)


@router.get("/datastore/")
def datastore(caller: Calling, output: str = "stats") -> Response:
    return _json(caller.datastore.json() if output == "all" else caller.datastore.status())


@router.get("/datastore/image")
def download_image(caller: Calling, image: str) -> Response:
    path = caller.datastore.download(caller.handle(image).case_id).path
    response = FileResponse(path, media_type=BINARY, filename=path.name)
    response.background = BackgroundTask(caller.desk.background.transfer())
    response.chunk_size = 2**22  # The default of 64 KB takes seconds over a volume.
    return response


@router.put("/datastore/")
@router.put("/datastore/image")
def upload_image(caller: Calling, file: UploadFile, image: str = "", params: JsonForm = "") -> dict[str, str]:
    values = as_json(params)
    with _on_disk(file) as path:
        name, settings = image or secrets.token_hex(16), checked(values, UploadParams)
        return {"image": caller.datastore.add_image(name, caller.reader(values), path, settings)}


@router.get("/datastore/label")
def download_label(caller: Calling, label: str, tag: str = "final") -> Response:
    handle = caller.handle(label)
    headers = {"Content-Disposition": f'attachment; filename="{handle.case_id}.nrrd"'}
    return Response(caller.datastore.label(handle, caller.annotator, tag), headers=headers, media_type=BINARY)


@router.put("/datastore/label")
def save_label(caller: Calling, image: str, label: UploadFile, tag: str = "", params: JsonForm = "") -> Response:
    if tag not in ("", "final"):
        raise InputError("only a person's final label can be saved")
    values = as_json(params)
    handle, settings = caller.handle(image, values), checked(values, LabelParams)
    with _on_disk(label) as path:
        return _json(caller.datastore.save_label(handle, caller.reader(values), path, settings))


@router.put("/session/")
def create_session(caller: Calling, files: UploadFile, client_id: Annotated[str, Form()] = "") -> dict[str, str]:
    session_id, reader = secrets.token_hex(16), caller.reader({"client_id": client_id})
    with _on_disk(files) as path:
        caller.datastore.add_image(session_id, reader, path, UploadParams(), draft=True)
    return {"session_id": session_id}


@router.get("/session/{session_id}")
def get_session(caller: Calling, session_id: str) -> dict[str, str]:
    """Empty once it has gone, at which Slicer sends the volume again."""
    try:
        return {"name": caller.handle(session_id).case_id}
    except UnknownCaseError:
        return {}


@router.post("/train/")
@router.post("/train/{model}")
def start_training(caller: Calling, model: str = "mass", params: JsonBody = None) -> Response:
    return _json(_chosen(caller.app.trainers, model)(caller.request(params), caller.datastore))


@router.get("/train/")
def training_status(caller: Calling, check_if_running: bool = False) -> Response:
    status = caller.desk.jobs.status()
    if status is None or (check_if_running and status.state != "running"):
        raise HTTPException(404, "no training is running")
    return _json(as_task(status))


@router.delete("/train/")
def stop_training(caller: Calling) -> Response:
    status = caller.desk.jobs.stop()
    return _json(as_task(status) if status else {})


@contextmanager
def _on_disk(upload: UploadFile) -> Iterator[Path]:
    """Of the client's name for it, only the extension is used."""
    extension = EXTENSION.search((upload.filename or "").lower())
    with temporary_folder() as folder:
        path = Path(folder, f"upload{extension[0] if extension else ''}")
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        yield path


def _chosen[Task](tasks: dict[str, Task], name: str) -> Task:
    if name not in tasks:
        raise HTTPException(404, f"there is no such model, trainer or strategy; choose from {', '.join(tasks)}")
    return tasks[name]


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def _explain(_request: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, UnknownCaseError) else 400 if isinstance(error, InputError) else 507
    return JSONResponse({"detail": one_line(error)}, status)
