"""What a JPEG or JPEG-LS stream says of itself, without decoding it."""

import struct

from dbt_mass.errors import InputError

FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
START, END = b"\xff\xd8", b"\xff\xd9"
JPEG2000_START = b"\xff\x4f\xff\x51"
CUT_SHORT = "the file is cut short: some of its pixels are missing"


def coded_shape(stream: bytes) -> tuple[int, int, int]:
    """Rows, columns and channels. Refuses a stream without its end, which codecs would pad with grey."""
    at = 2
    while stream[at + 1] not in FRAME_MARKERS:
        if stream[at] != 0xFF:
            raise InputError("the file is damaged within a JPEG header")
        at += 1 if stream[at + 1] == 0xFF else 2 + struct.unpack_from(">H", stream, at + 2)[0]
    if stream.rfind(END) < at:
        raise InputError(CUT_SHORT)
    rows, columns, channels = struct.unpack_from(">HHB", stream, at + 5)
    return rows, columns, channels
