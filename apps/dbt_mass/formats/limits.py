"""Limits on what a file may unpack to. Those on pixels and slices are `Scan`'s."""

from dbt_mass.errors import InputError

GB = 10**9
MAX_UNPACKED_BYTES = 8 * GB
MAX_DECODED_AT_ONCE = GB // 2
MAX_RATIO = 200  # of anything over 1 GB but a mask. An X-ray image packs tenfold at most.
MAX_FILES_IN_A_ZIP = 20_000


def check_unpacked_size(size: int, packed: int | None = None) -> None:
    """With the `packed` size, what is too large for how little it holds is refused too."""
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to {size / GB:,.1f} GB, over the limit of {MAX_UNPACKED_BYTES // GB} GB")
    if packed is not None and size > max(GB, MAX_RATIO * packed):
        raise InputError(f"it unpacks to {size / GB:.1f} GB, over the limit of {MAX_RATIO} times its own size")


def check_decoded_at_once(size: int) -> None:
    if size > MAX_DECODED_AT_ONCE:
        limit = MAX_DECODED_AT_ONCE / GB
        raise InputError(f"one image in it takes {size / GB:,.1f} GB, over the limit of {limit} GB")
