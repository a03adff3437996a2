"""Limits on input, set well above real use. Past one, the job is refused with a LimitError."""

MAX_FRAME_PIXELS = 8192 * 8192
MAX_PHOTO_PIXELS = 210_000_000
MAX_BOXES_PER_FRAME = 5000
MAX_STAGES = 1000
MAX_LONG_SIDE = 16384  # at which a picture is searched
