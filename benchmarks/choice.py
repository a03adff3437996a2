"""Which model `auto` picks on real clips, on the walks, and on footage with no crop.

python -m benchmarks.choice ../shared [--first-seed N]

A wrong crop is one that is counted with exit status 0. It needs the ffmpeg program.
"""

import argparse

from benchmarks.clips import CLIPS, clip_path
from benchmarks.harness import CACHE, encoded_once, print_table, walks
from croptally import count

GRAPES = "table-grape/video.mp4", "wine-grape-row/video.mp4"
PATTERNS = "testsrc", "testsrc2", "smptebars", "mandelbrot", "life", "gradients", "cellauto"


def pattern(name):
    words = "-f", "lavfi", "-i", f"{name}=size=640x360", "-t", 6, "-pix_fmt", "yuv420p"
    return encoded_once(CACHE / f"pattern-{name}.mp4", *words)


def cases(shared, first_seed):
    """A name, the footage and the model that fits it, or None."""
    for name, clip in CLIPS.items():
        yield name, clip_path(shared, clip.footage), clip.model
    for name in GRAPES:
        yield name.partition("/")[0], clip_path(shared, name), None
    for gait, walk in walks(shared, first_seed).items():
        yield f"the {gait} walk", walk / "walk.mp4", "tomato"
    for name in PATTERNS:
        yield f"ffmpeg's {name}", pattern(name), None


def chosen(path):
    """The model of a count that would exit with 0, or None."""
    result = count(path).result
    return result.model.name if result.complete else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared")
    parser.add_argument("--first-seed", type=int, default=1)
    given = parser.parse_args()
    rows = []
    for name, path, fitting in cases(given.shared, given.first_seed):
        model = chosen(path)
        outcome = "right" if model == fitting else "wrong crop" if model else "refused"
        rows.append((name, model or "none fits", outcome))
    print_table(("footage", "model", "outcome"), rows)


if __name__ == "__main__":
    main()
