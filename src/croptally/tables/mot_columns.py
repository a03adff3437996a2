"""Finding a MOT file's columns by the names in its header."""

import re
from dataclasses import dataclass

from croptally.core.boxes import Array
from croptally.core.errors import InputError

# The names of each column, the plainest first, in lower case and without punctuation.
NAMES = {
    "frame": "frame frameid framenumber frameno framenum frameindex frameidx",
    "id": "trackid trackerid id track objectid targetid identity",
    "left": "left xmin x1 x0 topleftx xtl x",
    "top": "top ymin y1 y0 toplefty ytl y",
    "width": "width w",
    "height": "height h",
    "right": "right xmax x2 xbr",
    "bottom": "bottom ymax y2 ybr",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "score": "score conf confidence confidencescore prob probability notignored",
    "stage": "stage stageid classid class cls categoryid category labelid label",
}
OTHER_NAMES = {"", "visibility", "vis", "x", "y", "z", "classname", "note", "notes"}
SCORE_PLACE = 6
# Which columns give a box, in the order in which they are tried.
BOXES = (
    ("left", "top", "width", "height"),
    ("left", "top", "right", "bottom"),
    ("centre_x", "centre_y", "width", "height"),
)


@dataclass(frozen=True)
class Columns:
    """Where the frame, id, box, score and stage are in a row: None for one that is absent."""

    places: tuple[int | None, ...]
    box: tuple[str, ...]
    header: str

    def to_xywh(self, boxes: Array) -> None:
        """Convert in place."""
        if "right" in self.box:
            boxes[:, 2:] -= boxes[:, :2]
        elif "centre_x" in self.box:
            boxes[:, :2] -= boxes[:, 2:] / 2


def read_header(line: str, first_row: str, where: str) -> Columns | None:
    """None if the line is no header. `where` is the file and line, for a message."""
    line = line.strip("\r\n #")
    separator = next((each for each in ",;\t" if each in line), None)
    # Rows lose their empty first cells, but under a nameless heading there may be an index.
    margin = len(first_row) - len(first_row.lstrip(",;\t"))
    cells = [_plain(cell) for cell in line.split(separator)[margin:]]
    places: dict[str, int] = {}
    for column, names in NAMES.items():
        if name := next((name for name in names.split() if name in cells), None):
            places[column] = cells.index(name)
    if len(places) < 3:
        return None
    box = next((box for box in BOXES if places.keys() >= set(box)), None)
    if box is None or "frame" not in places:
        raise InputError(f"{where}: the header must name frame, x, y, and w, h or x2, y2")
    if "x" in cells[: places[box[0]] + 1] and "centre_x" in places:
        raise InputError(f"{where}: the header has both x and a centre; name the left edge 'left'")
    unknown = set(cells[SCORE_PLACE : SCORE_PLACE + 1]) - OTHER_NAMES
    if unknown and "score" not in places and SCORE_PLACE not in places.values():
        raise InputError(f"{where}: is '{unknown.pop()}' the score? Name it score, or remove it")
    wanted = "frame", "id", *box, "score", "stage"
    return Columns(tuple(map(places.get, wanted)), box, line[:80])


def _plain(cell: str) -> str:
    """`<bb_left>` and `Left (px)` are both `left`."""
    letters = re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.casefold())
    return re.sub(r"^(bbox|box|bb)(?=.)|px$", "", letters)
