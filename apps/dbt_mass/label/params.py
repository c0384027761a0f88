"""The parameters that a request may carry. Any other is refused, so that none can name a file or a host."""

import re
from typing import Any

import msgspec

from dbt_mass.errors import InputError
from dbt_mass.workspace.annotators import LONGEST_NAME

UNNAMED = "annotator"


class Params(msgspec.Struct, forbid_unknown_fields=True):
    client_id: str | None = None


def as_json(text: str | bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"the parameters are not a JSON object ({error})") from error


def checked[Allowed: Params](values: dict[str, Any], allowed: type[Allowed]) -> Allowed:
    try:
        return msgspec.convert(values, allowed, strict=False)  # Slicer's table gives numbers as text.
    except msgspec.ValidationError as error:
        raise InputError(f"bad parameter: {str(error).replace('$.', '')[:200]}") from error


def reader_of(annotator: str | None, values: dict[str, Any]) -> str:
    """The key's owner. Without keys, whoever the client says that it is."""
    claimed = re.sub(r"[\s\x00-\x1f]+", " ", str(values.get("client_id") or "")).strip()[:LONGEST_NAME]
    return annotator or claimed or UNNAMED
