"""Limits that bound memory. They are checked from a header, before any is spent."""

from core.support.errors import UnreadableImageError

MAX_FILE_BYTES = 2 * 1024**3
MAX_DECODED_BYTES = 1024**3
"""For one picture or one volume: 2,000 CT slices, or 268 million floating-point voxels."""
MAX_FRAMES = 20_000
MAX_PIXELS = 160_000_000
"""Above the largest radiographs (about 25 million pixels) and phone photos (108 million)."""
MAX_SIDE = 32_000
"""OpenCV's warps and Qt's painter count in 16 bits."""


def check_size(rows: int, columns: int, frames: int = 1, pixel_bytes: int = 1) -> None:
    """Refuse a picture that is too large, or a file with too many."""
    if frames > MAX_FRAMES:
        raise UnreadableImageError(f"the file claims {frames:,} frames, and the limit is {MAX_FRAMES:,}")
    if rows * columns > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} million"
    elif max(rows, columns) > MAX_SIDE:
        limit = f"{MAX_SIDE:,} a side"
    elif rows * columns * pixel_bytes > MAX_DECODED_BYTES:
        limit = f"{MAX_DECODED_BYTES >> 30} GiB decoded, at {pixel_bytes} bytes each"
    else:
        return
    raise UnreadableImageError(
        f"the image is too large: it has {columns} x {rows} pixels, and the limit is {limit}"
    )


def check_volume(slices: int, rows: int, columns: int, voxel_bytes: int) -> None:
    """Refuse a volume that is too large."""
    if (size := slices * rows * columns * voxel_bytes) > MAX_DECODED_BYTES:
        raise UnreadableImageError(
            f"the volume is too large: its {columns} x {rows} x {slices} voxels need {size / 2**30:.1f} GiB "
            f"of memory, and the limit is {MAX_DECODED_BYTES >> 30} GiB"
        )
    check_size(rows, columns, slices)
