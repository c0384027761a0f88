"""Tells whether finished work had the same inputs, without reading their files or storing their names."""

import dataclasses
import hashlib
import os
from functools import partial
from pathlib import Path

import msgspec

from dbt_mass import __version__
from dbt_mass.formats.kinds import files_of
from dbt_mass.models.model import Model


def fingerprint(*inputs: object) -> str:
    """Changes with any value, with any file or model that the values name, and with dbt-mass's version."""
    content = msgspec.msgpack.encode(_plain((__version__, inputs)), order="deterministic")
    return hashlib.sha256(content).hexdigest()[:32]


def _plain(value: object) -> object:
    match value:
        case Path():
            return [_state(path) for path in (sorted(value.rglob("*")) if value.is_dir() else files_of(value))]
        case Model(card=card):
            return card.weights_sha256, card.recipe, card.voting, card.thresholds, card.calibration
        case str():
            return os.fsencode(value)
        case list() | tuple():
            return [_plain(part) for part in value]
        case partial():
            return _plain((value.func, value.args, sorted(value.keywords.items())))
        case _ if dataclasses.is_dataclass(value):
            return [_plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
        case _ if callable(value):
            return _plain(getattr(value, "__self__", None))
    return value


def _state(path: Path) -> tuple[bytes, int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # The time of the last change too, since unpacking or copying keeps another file's time of writing.
    return bytes(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
