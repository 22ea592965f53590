"""The sizes past which an input is refused before it is decoded."""

from radcarve.errors import InputRejected

MAX_PIXELS = 64_000_000
"""A 43 cm detector at 0.1 mm has 18.5 million."""
MIN_SIDE = 64
MAX_FILE_BYTES = 512 * 2**20
MAX_PARSER_READS = 200_000
"""Two or three to an attribute. Each sequence item costs a hundred times more in memory than on disk."""
MAX_FOLDER_DEPTH = 64
DECODER_MEMORY_BYTES = 3 * 2**30
DECODER_SECONDS = 120


def check_file_size(size: int) -> None:
    """Raise InputRejected for more bytes than MAX_FILE_BYTES."""
    if size > MAX_FILE_BYTES:
        raise InputRejected("too-large", f"the file holds more than {MAX_FILE_BYTES // 2**20} MiB", failed=True)


def check_shape(rows: int, columns: int, failed_if_small: bool = False) -> None:
    """Raise InputRejected for an image that is too large or too small."""
    if rows * columns > MAX_PIXELS:
        message = f"the image has {columns} × {rows} pixels; the limit is {MAX_PIXELS:,}"
        raise InputRejected("too-large", message, failed=True)
    if min(rows, columns) < MIN_SIDE:
        message = f"the image has {columns} × {rows} pixels; each side needs at least {MIN_SIDE}"
        raise InputRejected("too-small", message, failed=failed_if_small)
