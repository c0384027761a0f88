"""A scan in the viewer. The browser is sent pixels at full depth, and outlines as polygons on the scan's grid."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from dbt_mass.formats.overlay import MASS, MUSCLE, SKIN, Colour
from dbt_mass.imaging.box import Box
from dbt_mass.imaging.finding import Shape
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import PECTORAL
from dbt_mass.preprocess.resample import resize, scaled
from dbt_mass_webui.markup import as_base64
from dbt_mass_webui.uploads import Upload

LARGEST_SIDE = 4096
MARKS_SIDE = 1024  # at which regions and heat maps are drawn
MOST_UNDONE = 50
LEVELS = 2**16 - 1
WEAK: Colour = (200, 200, 200)
DRAWN: Colour = (60, 220, 140)
WRONG: Colour = (255, 80, 80)


class Outline(NamedTuple):
    """`key` picks its `Style`. Each polygon is x, y, x, y and so on."""

    key: str
    polygons: list[list[float]]


@dataclass(frozen=True)
class Style:
    """`layer` is the switch that hides it, and `slices` the first and last that it marks on the depth bar."""

    colour: Colour
    layer: str
    label: str = ""
    width: float = 1.5
    dashed: bool = False
    panes: tuple[int, ...] = (0,)
    slices: tuple[int, int] | None = None


class Layer(NamedTuple):
    name: str
    colour: Colour
    on: bool = True


REGION_LAYER = Layer("Regions", SKIN)


class View:
    """A tab's own kind of view says what is drawn over the scan."""

    slot = ""  # where the visitor holds it
    layers: Sequence[Layer] = ()
    wash_layer = ""  # the layer that shows `wash`, in the last pane
    panes: Sequence[str] = ("",)
    tools: Sequence[str] = ()

    def __init__(self, scan: Scan, upload: Upload | None = None) -> None:
        self.scan, self.upload = scan, upload
        self.id = secrets.token_hex(8)
        self.revision = 0  # raised when `outlines` changes
        self._focus: dict[str, Any] = {"count": 0, "z": scan.depth // 2}
        self._window = np.percentile(scan.slice(scan.depth // 2, 512)[::2, ::2], (1, 99.9)).tolist()

    @property
    def nbytes(self) -> int:
        """At least a megabyte, and a flat image is kept decoded."""
        return 2**20 + (0 if self.scan.is_volume else 4 * self.scan.shape[1] * self.scan.shape[2])

    def outlines(self, z: int) -> Iterable[Outline]:
        return ()

    def styles(self) -> dict[str, Style]:
        return {}

    def wash(self, z: int) -> np.ndarray | None:
        """RGBA of any size, which is stretched over the slice."""
        return None

    def download(self, kind: str) -> tuple[str, bytes] | None:
        """A file's name and content."""
        return None

    def look_at(self, z: int, box: Box | None = None) -> None:
        self._focus = {"count": self._focus["count"] + 1, "z": z, "box": asdict(box) if box else None}

    def scene(self) -> dict[str, Any]:
        """All that the viewer needs besides each slice's `pixels` and `marks`."""
        return {
            "id": self.id,
            "shape": self.scan.shape,
            "pixel_mm": [self.scan.spacing.x, self.scan.spacing.y] if self.scan.spacing else None,
            "window": self._window,
            "focus": self._focus,
            "revision": self.revision,
            "styles": {key: asdict(style) for key, style in self.styles().items()},
            "layers": [layer._asdict() for layer in self.layers],
            "wash_layer": self.wash_layer,
            "panes": self.panes,
            "tools": self.tools,
        }

    def pixels(self, z: int, long_side: int) -> bytes:
        """Width, height, lowest value and step as float32, then 16 bits a pixel; all little-endian."""
        long_side = min(max(long_side, 1), LARGEST_SIDE)
        plane = shrunk(self.scan.slice(z, long_side), long_side)
        low = float(plane.min())
        step = (float(plane.max()) - low) / LEVELS or 1.0
        header = np.array([*plane.shape[::-1], low, step], "<f4")
        return header.tobytes() + np.rint((plane - low) / step).astype("<u2").tobytes()

    def marks(self, z: int, with_wash: bool) -> dict[str, Any]:
        wash = self.wash(z) if with_wash else None
        return {
            "outlines": [outline._asdict() for outline in self.outlines(z) if outline.polygons],
            "wash": None if wash is None else _png(wash),
        }


def shrunk(plane: np.ndarray, long_side: int) -> np.ndarray:
    """As float32, no larger than `long_side`."""
    return resize(plane, scaled(plane.shape, min(long_side / max(plane.shape), 1)))


def shape_outline(key: str, shape: Shape, z: int) -> Outline:
    return Outline(key, _polygons(shape.on(z), corner=(shape.box.x, shape.box.y)) if z in shape.box.slices else [])


def mask_outline(key: str, mask: np.ndarray, scan: Scan) -> Outline:
    """`mask` covers the whole slice, at any size."""
    return Outline(key, _polygons(mask, stretch=(scan.shape[2] / mask.shape[1], scan.shape[1] / mask.shape[0])))


def region_outlines(name: str, labels: Scan, z: int) -> list[Outline]:
    plane = labels.slice(z, MARKS_SIDE)
    return [mask_outline(f"{name} skin", plane > 0, labels), mask_outline(f"{name} muscle", plane == PECTORAL, labels)]


def region_styles(name: str, pane: int = 0, width: float = 1) -> dict[str, Style]:
    return {
        f"{name} {part}": Style(colour, REGION_LAYER.name, width=width, panes=(pane,))
        for part, colour in (("skin", SKIN), ("muscle", MUSCLE))
    }


def mass_style(shape: Shape, label: str, chosen: bool, colour: Colour = MASS, layer: str = "Masses") -> Style:
    return Style(colour, layer, label, 2 if chosen else 1.25, dashed=colour == WEAK, slices=span(shape.box))


def span(box: Box) -> tuple[int, int]:
    return box.z, box.slices[-1]


def _polygons(
    mask: np.ndarray, corner: tuple[int, int] = (0, 0), stretch: tuple[float, float] = (1, 1)
) -> list[list[float]]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    smooth = (cv2.approxPolyDP(contour, 0.7, True)[:, 0] for contour in contours)
    return [((points + 0.5) * stretch + corner).round(1).ravel().tolist() for points in smooth]


def _png(rgba: np.ndarray) -> str:
    return f"data:image/png;base64,{as_base64(cv2.imencode('.png', rgba[..., [2, 1, 0, 3]])[1].tobytes())}"
