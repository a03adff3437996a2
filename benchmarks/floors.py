"""The least that a job can cost, as a process of its own: python -m benchmarks.floors JOB PATH"""

import sys
from pathlib import Path


def frames(video):
    import av

    with av.open(video) as file:
        file.streams.video[0].cctx.thread_type = "AUTO"
        yield from file.decode(video=0)


def network():
    from croptally.detection.catalogue import find_model
    from croptally.detection.inference import padded_batch
    from croptally.detection.runtime import open_session

    session = open_session(find_model("tomato"))
    return lambda image: session.run(None, {"image": padded_batch(image)})


def photos(folder):
    import cv2

    return (cv2.imread(str(path)) for path in Path(folder).rglob("*.jpg"))


def decode(*videos):
    for video in videos:
        for _ in frames(video):
            pass


def search(video):
    """Decoding, and the network on every frame."""
    run = network()
    for frame in frames(video):
        run(frame.to_ndarray(width=640, height=360, format="rgb24"))


def transcode(video):
    """Decoding twice, since ids are final only at the end, and encoding once."""
    from croptally.media.writer import VideoWriter

    decode(video)
    with VideoWriter(Path(video).with_suffix(".copy.mp4"), (1920, 1080), 30) as writer:
        for frame in frames(video):
            writer.write(frame.to_ndarray(format="rgb24"))


def read(folder):
    for _ in photos(folder):
        pass


def detect(folder):
    """Decoding each photo, and the network."""
    import cv2

    run = network()
    for photo in photos(folder):
        run(cv2.resize(photo, (640, 640)))


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (decode, search, transcode, read, detect)}
    jobs[sys.argv[1]](*sys.argv[2:])
