"""Makes the calls of 3D Slicer's MONAI Label plugin in its order, through the stock client, for tests and timings."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote_plus
from urllib.request import ProxyHandler, build_opener

import numpy as np
import SimpleITK
from monailabel.client import MONAILabelClient


class Served(NamedTuple):
    """`addresses` has each annotator's, or the one address under an empty name."""

    addresses: dict[str, str]
    process: subprocess.Popen[str]

    @property
    def url(self) -> str:
        return next(iter(self.addresses.values()))


@contextmanager
def serving(workspace: Path, *arguments: str | Path, annotators: Sequence[str] = ()) -> Iterator[Served]:
    """The server's errors go to `server.log` beside the workspace."""
    named = [f"--annotator={name}" for name in annotators]
    command = [sys.executable, "-m", "dbt_mass", "serve", "--port=0", f"--workspace={workspace}", *named, *arguments]
    with (
        workspace.with_name("server.log").open("a") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            assert process.stdout is not None
            if not (first := process.stdout.readline()):
                raise RuntimeError(Path(log.name).read_text())
            lines = [process.stdout.readline().strip().partition(": ")[::2] for _ in annotators]
            yield Served(dict(lines) or {"": first.split()[3].rstrip(",")}, process)
        finally:
            process.terminate()


class Slicer:
    """`segments` are boolean arrays by name, indexed (k, j, i)."""

    def __init__(self, url: str, folder: Path, user: str = "user-xyz") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.url, self.folder, self.client = url, folder, MONAILabelClient(url, str(folder), user)
        assert not self.client.auth_enabled()
        self.info = self.client.info()
        self.id, self.session = "", None
        self.segments: dict[str, np.ndarray] = {}

    def options(self, section: str, name: str) -> dict[str, Any]:
        config = self.info[section][name].get("config", {})
        return {key: value[0] if isinstance(value, list) else value for key, value in config.items()}

    def next(self, strategy: str = "random", segment: bool = True, **options: Any) -> dict[str, Any]:
        sample: dict[str, Any] = self.client.next_sample(strategy, self.options("strategies", strategy) | options)
        if sample:
            self.load(self.download(sample), sample["id"])
            if segment:
                models = self.info["models"].items()
                self.infer(next(name for label in self.info["labels"] for name, m in models if label in m["labels"]))
        return sample

    def download(self, sample: dict[str, Any]) -> Path:
        address, path = f"{self.url}/datastore/image?image={quote_plus(sample['id'])}", self.folder / sample["name"]
        with build_opener(ProxyHandler({})).open(address) as reply, path.open("w+b") as file:
            shutil.copyfileobj(reply, file, 2**20)
            file.seek(0)
            assert sample["checksum"] == f"SHA256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        return path

    def load(self, path: Path, name: str) -> None:
        self.id, self.session, self.image = name, None, SimpleITK.ReadImage(path)
        self.segments = {label: np.zeros(self.image.GetSize()[::-1], bool) for label in self.info["labels"]}

    def ask(self, model: str, **options: Any) -> tuple[Path, dict[str, Any]]:
        params = self.options("models", model) | options | {"result_extension": ".nrrd", "result_dtype": "uint8"}
        file, reply = self.client.infer(model, self.id, params, session_id=self.session)
        return Path(file), reply

    def infer(self, model: str, **options: Any) -> dict[str, Any]:
        file, reply = self.ask(model, **options)
        mask = SimpleITK.ReadImage(file)
        file.unlink()
        assert mask.GetSize() == self.image.GetSize()
        for place in ("GetOrigin", "GetSpacing", "GetDirection"):
            assert np.allclose(getattr(mask, place)(), getattr(self.image, place)(), atol=1e-4)
        names = [name for name in sorted(reply["label_names"], key=reply["label_names"].get) if name != "background"]
        values = SimpleITK.GetArrayViewFromImage(mask)
        self.segments |= {name: values == value for value, name in enumerate(names, 1)}
        return reply

    def click(self, foreground: Sequence[Sequence[int]] = (), background: Sequence[Sequence[int]] = ()) -> None:
        self.infer("mass_click", label="mass", foreground=list(foreground), background=list(background))

    def label_file(self) -> tuple[Path, list[dict[str, Any]]]:
        """One map in which the later segment wins, and whose `idx` counts the background segment."""
        values, info = np.zeros(self.image.GetSize()[::-1], np.uint8), list[dict[str, Any]]()
        for index, (name, mask) in enumerate(self.segments.items(), 1):
            if name != "background":
                info.append({"name": name, "idx": index})
                values[mask] = len(info)
        label = SimpleITK.GetImageFromArray(values)
        label.CopyInformation(self.image)
        SimpleITK.WriteImage(label, path := self.folder / "label.nii.gz")
        return path, info

    def submit(self) -> dict[str, Any]:
        path, info = self.label_file()
        reply: dict[str, Any] = self.client.save_label(self.id, str(path), params={"label_info": info})
        return reply
