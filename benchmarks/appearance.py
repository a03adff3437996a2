"""The bundled appearance network on footage that it never saw, beside plain pixels.

    python -m benchmarks.appearance ../shared [MODEL]

Identities are the tracks that `count` finds, so boxes are as loose as a detector's, and a track
that slips to a neighbour counts against the network.
"""

import sys
import tempfile
from pathlib import Path

from torch.nn import functional

import croptally
from benchmarks.harness import print_table, walks
from croptally.detection.catalogue import APPEARANCE, DEFAULT_DETECTOR, find_model
from croptally.experiments.appearance import tracked_identities
from croptally.experiments.appearance_learning import recognition, start_network
from croptally.nets.appearance import SIDE


def correlation(crops):
    """The floor: a crop's own pixels, shrunk to 12×12, less their mean."""
    pixels = functional.avg_pool2d(crops.float().permute(0, 3, 1, 2), 4).flatten(1)
    return functional.normalize(pixels - pixels.mean(1, keepdim=True))


def main(shared, model=DEFAULT_DETECTOR):
    walk = walks(shared, gaits=["shaky"])["shaky"]
    clip = Path(shared, "data/clips/tomato-truss.mp4")
    cases = {
        "shaky walk (filmed photos)": (walk / "walk.mp4", {"detections": walk / "det.txt"}),
        "tomato-truss (real)": (clip, {"model": model}),
    }
    sets = {}
    for name, (footage, boxes) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            croptally.count(footage, out=folder, **boxes)
            sets[name] = tracked_identities(footage, Path(folder, "tracks.txt"), SIDE)
    net = start_network(find_model(APPEARANCE), 0)
    rows = []
    for name, identities in sets.items():
        ours, floor = recognition(net, identities), recognition(correlation, identities)
        top_1 = f"{ours.top_1:.1%}", f"{floor.top_1:.1%}"
        rows.append([name, ours.identities, *top_1, ours.own_distance, ours.rival_distance])
    print_table(["", "organs", "top-1", "by pixels", "distance to own", "to nearest other"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
