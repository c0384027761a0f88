"""A recipe: everything that decides how a model is trained and how its output is cleaned."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Task = Literal["mass", "regions", "click"]
Count = Annotated[int, Meta(ge=1)]
Side = Annotated[int, Meta(ge=32, le=2048, multiple_of=32)]
Share = Annotated[float, Meta(ge=0, le=1)]
Length = Annotated[float, Meta(gt=0, le=100)]
Zoom = Annotated[float, Meta(ge=0.25, le=2)]
Amount = Annotated[float, Meta(ge=0)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelled setting is an error, not a silent default."""


class Preprocess(Settings, frozen=True):
    tone: Literal["balance", "flatten", "stretch"] = "flatten"
    breast_size: Annotated[int, Meta(ge=32, le=2048)] = 330  # pixels, as the square root of the breast's area
    shape: tuple[Side, Side] | None = None  # a fixed (height, width) in place of `breast_size`
    median: bool = False
    clahe: bool = False
    clahe_clip: Share = 0.01  # in MATLAB's meaning
    clahe_tiles: Annotated[int, Meta(ge=1, le=32)] = 8
    top_hat: bool = False
    closing_mm: Length = 1.0  # radii of the top-hat's discs, which the paper does not give
    opening_mm: Length = 25.0
    constraint: bool = False
    sigma_mm: Length = 5.0
    centres: Count = 30


class Network(Settings, frozen=True):
    architecture: Literal["unet", "deeplab", "unpadded-unet"] = "unet"
    encoder: str = "mobilenetv3_large_100.ra_in1k"
    pretrained: bool = True
    freeze_first_stages: bool = True
    width: Annotated[int, Meta(ge=2)] = 48
    rates: tuple[Count, ...] = (2, 4, 6)  # DeepLab's dilations

    def differs_from(self, other: Network) -> str | None:
        """A setting that keeps the two from sharing weights."""
        shaping = ("architecture", "encoder", "width", "rates")
        return next((name for name in shaping if getattr(self, name) != getattr(other, name)), None)

    @property
    def margin(self) -> int:
        """The border of input that the network consumes, in pixels."""
        return 94 if self.architecture == "unpadded-unet" else 0

    @property
    def stride(self) -> int:
        """Input pixels for each output pixel."""
        return 1 if self.architecture == "unpadded-unet" else 4


class Sampling(Settings, frozen=True):
    batch: Count = 12
    patch: Side = 192
    mass_share: Share = 0.5  # of patches; the rest are drawn from anywhere in the breast
    augment: Literal["full", "quarter-turns", "none"] = "full"
    zoom: tuple[Length, Length] = (0.6, 1.3)  # Leans to small: screening finds smaller masses than the films hold.
    corrections: tuple[Amount, ...] = (0.35, 0.3, 0.25, 0.1)  # how often a click batch has none, one, two, three
    off_centre: Share = 0.38  # how far a mass may lie from the middle, as a share of the patch
    lure_share: Share = 0.0  # of the other patches: cut where the model to start from sees a mass that is not there
    blend_share: Share = 0.0  # of patches: given a mass from another breast
    erase_share: Share = 0.0  # of the other patches: rid of any mass in view, or a network expects one in each breast
    overlap_share: Share = 0.0  # of patches: seen through the tissue of another breast
    slice_share: Share = 0.0  # of patches: given the look of a tomosynthesis slice


class Loss(Settings, frozen=True):
    cross_entropy: Amount = 4.0
    overlap: Amount = 1.0  # weight of 1 - F-beta, which is the Dice loss at beta 1
    beta: Annotated[float, Meta(gt=0)] = 1.0
    balance_classes: bool = False
    overlap_by_patch: bool = False  # Small masses then weigh as much as large ones, but each patch needs a mass.
    peaks: Amount = 0.0  # weight of the cross-entropy of each patch's highest point on a mass, and highest off one
    imitation: Amount = 0.0  # weight of the distance from the answers of the model to start from


class Schedule(Settings, frozen=True):
    epochs: Count = 110
    steps_per_epoch: Count = 100
    learning_rate: Annotated[float, Meta(gt=0)] = 1.5e-3
    momentum: Annotated[float, Meta(ge=0, lt=1)] = 0.9
    weight_decay: Amount = 0.05
    clip_gradient: Amount = 2.0  # the largest norm; 0 for no limit
    cosine: bool = True
    average_weights: bool = True

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch


class Search(Settings, frozen=True):
    looks: Annotated[int, Meta(ge=1, le=3)] = 1  # at a flat image, each turned another way
    zooms: tuple[Zoom, Zoom, Zoom] = (1.0, 1.0, 0.7)  # of those looks
    step_mm: Amount = 0.0  # The network sees slices up to this far apart, and those between are interpolated.
    calibrate: bool = False  # Scores are then chances of a mass, not shares of votes.


class Cleaning(Settings, frozen=True):
    outline: Annotated[float, Meta(ge=0.5, lt=1)] = 0.85  # the probability at the edge of a sure mass
    min_diameter_mm: Amount = 3.0
    min_voxels: Annotated[int, Meta(ge=0)] = 0
    median: Annotated[int, Meta(ge=0, le=15)] = 1  # radius in the network's pixels
    redraw: bool = False  # by the click model, in flat images. Validation turns it off if the model's own are better.


class Recipe(Settings, frozen=True):
    name: Annotated[str, Meta(pattern=r"^\w[\w.-]{0,63}$")] = "default"
    task: Task = "mass"
    seed: Annotated[int, Meta(ge=0)] = 0
    validation_share: Annotated[float, Meta(gt=0, lt=1)] = 0.12  # of patients
    preprocess: Preprocess = Preprocess()
    network: Network = Network()
    sampling: Sampling = Sampling()
    loss: Loss = Loss()
    schedule: Schedule = Schedule()
    search: Search = Search()
    cleaning: Cleaning = Cleaning()

    def __post_init__(self) -> None:
        if self.task == "regions" and self.preprocess.shape is None:
            raise ValueError("a regions recipe needs preprocess.shape")
        if self.task != "mass" and self.network.margin:
            raise ValueError("the unpadded U-Net finds masses only")
        if self.task == "regions" and self.sampling.augment == "quarter-turns":
            raise ValueError("quarter-turns apply to patches, and region models see whole breasts")
        if self.task != "mass" and self.loss.imitation:
            raise ValueError("loss.imitation is for mass models")
        if self.loss.cross_entropy == self.loss.overlap == 0:
            raise ValueError("loss.cross_entropy and loss.overlap cannot both be 0")

    @property
    def channels(self) -> int:
        """Input channels: the image, and for clicks a map of those that add and one of those that remove."""
        return 3 if self.task == "click" else 1

    @property
    def classes(self) -> int:
        """Output channels: one sigmoid for masses; background, breast and muscle for regions."""
        return 3 if self.task == "regions" else 1
