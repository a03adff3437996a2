import csv
from pathlib import Path

import av

NAMES = "north/row 1.mp4", "south/row 1.mp4", "菜心.MOV"


def table(path="out/counts.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def other(name, like=f"videos/{NAMES[0]}"):
    """A video with other bytes, and the same pictures."""
    padding = name.encode()
    free = (8 + len(padding)).to_bytes(4) + b"free" + padding
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(Path(like).read_bytes() + free)
    return name


def tag(path, **tags):
    """Copy a video onto itself, with a phone's tags."""
    plain = path.rename(path.with_name(".plain.mp4"))
    with av.open(plain) as source, av.open(path, "w", "mp4") as target:
        target.metadata.update(tags)
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    plain.unlink()
