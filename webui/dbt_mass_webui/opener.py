"""The way to a scan that Segment and Regions share: a drop zone, simulated examples and a choice among several."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import gradio as gr

from dbt_mass.cohort.phantom import Phantom
from dbt_mass.errors import InputError
from dbt_mass.formats.search import Source
from dbt_mass.imaging.scan import Scan
from dbt_mass_webui.markup import part
from dbt_mass_webui.tab import Call, Changes, Tab, panel
from dbt_mass_webui.uploads import Upload

EXAMPLES = {"volume": (1, (24, 1000, 750)), "mammogram": (4, (1, 1400, 1050))}  # a phantom's seed and shape


@dataclass(frozen=True)
class Choice:
    """The scans that a visitor brought, and which of them is open."""

    sources: list[Source]
    upload: Upload | None = None
    index: int = 0
    note: str = ""  # on the files that hold no scan

    def open[Result](self, work: Callable[[Scan], Result]) -> Result:
        source = self.sources[self.index]
        if self.upload is None:
            return work(_decoded(source.open()))
        with self.upload.reading(self.upload.files[0].name if len(self.upload.files) == 1 else self.names[self.index]):
            scan = _decoded(source.open())
            return work(replace(scan, name="slices") if scan.name == self.upload.folder.name else scan)

    @property
    def names(self) -> list[str]:
        folder = self.upload.folder if self.upload else Path()
        return [_name(source, folder) for source in self.sources]


class Opener:
    def __init__(self, name: str) -> None:
        self._name = name
        self.drop = panel(part("opener", EXAMPLES), f"{name}-upload")
        self.scans = gr.Dropdown(
            label="Scan", visible=False, interactive=True, filterable=False, elem_id=f"{name}-scan"
        )

    def wire(
        self, tab: Tab, show: Callable[[Call, Choice], Changes], busy: gr.HTML, empty: Callable[[], Changes]
    ) -> None:
        def bring(call: Call) -> Changes:
            # The last scan goes first, so that it never stands beside another's name or error.
            for slot in (self._name, f"{self._name} choice"):
                call.visitor.held.pop(slot, None)
            call.bar(0, "Opening")
            choice = _brought(call)
            try:
                return self.offer(call, choice) | show(call, choice)
            except InputError as error:
                if len(choice.sources) > 1:  # One of the others may be readable.
                    return empty() | self.offer(call, choice) | tab.complaint(error)
                del call.visitor.held[f"{self._name} choice"]
                raise

        def switch(call: Call) -> Changes:
            call.visitor.held.pop(self._name, None)
            choice = replace(call.held(f"{self._name} choice"), index=call.values[self.scans])
            return self.offer(call, choice) | show(call, choice)

        tab.on(self.drop.select, bring, busy=busy, failed=lambda: empty() | {self.scans: gr.update(visible=False)})
        tab.on(self.scans.input, switch, [self.scans], busy=busy, failed=empty)

    def offer(self, call: Call, choice: Choice) -> Changes:
        call.visitor.held[f"{self._name} choice"] = choice
        names = [(name, index) for index, name in enumerate(choice.names)]
        return {
            self.scans: gr.update(
                choices=names, value=choice.index, info=choice.note, visible=bool(names[1:] or choice.note)
            )
        }


def _brought(call: Call) -> Choice:
    if (kind := call.picked.get("pick")) in EXAMPLES:
        name = f"Simulated {kind}"
        return Choice([Source(Path(name), name, lambda: _example(kind, name))])
    upload = call.upload()
    with upload.reading():
        found = upload.scans()
    return Choice(found.sources, upload, note=found.note)


def _decoded(scan: Scan) -> Scan:
    """A flat image is decoded once, and not again for each zoom."""
    if scan.is_volume:
        return scan
    pixels = scan.slice()
    return replace(scan, decode=lambda _z, _halvings: pixels)


def _example(kind: str, name: str) -> Scan:
    return replace(Phantom(*EXAMPLES[kind]).scan, name=name)


def _name(source: Source, folder: Path) -> str:
    path = source.path.relative_to(folder) if source.path.is_relative_to(folder) else Path(source.name)
    if source.files[1:] and source.name == source.path.parent.name:
        return f"{len(source.files)} slices{' in ' + path.parent.as_posix() if path.parent.name else ''}, as one volume"
    return path.as_posix() if path.name else "The upload"
