"""Whether a real clip gives the same total however it was framed, saved or walked.

python -m benchmarks.returns ../shared [--only WORD] [--variant WORD]

The rail clip is left out: one of its ten berries is already more than the goal of 5%.
"""

import argparse
import zlib
from tempfile import TemporaryDirectory

from benchmarks.clips import CLIPS, clip_path
from benchmarks.harness import CACHE, ffmpeg, print_table
from croptally import count

NAMES = "tomato-truss", "strawberry-handheld"
NEAR_LOSSLESS = "-crf", 16, "-preset", "veryfast"
WIDE = "'2*round(max(iw*4/3,ih*16/9)/2)'"
CENTRED = "(ow-iw)/2:(oh-ih)/2"
SIDE_FILL = (
    f"split[sharp][fill];[fill]scale={WIDE}:ih,scale=iw/8:ih/8,gblur=sigma=3,"
    "scale=iw*8:ih*8[blurred];[blurred][sharp]overlay=(W-w)/2:0,setsar=1"
)
# Out on the even frames, and back on the odd ones, 7% nearer, rolled by a degree and shifted.
OUT_AND_BACK = (
    "split[even][odd];[even]select='not(mod(n,2))'[out];"
    "[odd]select='mod(n,2)',reverse,rotate=PI/180,"
    "perspective=.02*W:.045*H:.955*W:.045*H:.02*W:.98*H:.955*W:.98*H[back];"
    "[out][back]concat,setpts=N/30/TB,fps=30"
)
# Name → an ffmpeg filter, and the encoder's options.
VARIANTS = {
    "black bars": (f"pad={WIDE}:ih:{CENTRED}", *NEAR_LOSSLESS),
    "blurred side fill": (SIDE_FILL, *NEAR_LOSSLESS),
    "letterbox": (f"pad=iw:'2*round(max(ih*4/3,iw)/2)':{CENTRED}", *NEAR_LOSSLESS),
    "two thirds size": ("scale=2*round(iw/3):2*round(ih/3),setsar=1", *NEAR_LOSSLESS),
    "30% darker": ("colorlevels=romax=0.7:gomax=0.7:bomax=0.7", *NEAR_LOSSLESS),
    "mirrored": ("hflip", *NEAR_LOSSLESS),
    "turned 180 degrees": ("hflip,vflip", *NEAR_LOSSLESS),
    "CRF 28": ("null", "-crf", 28),
    "lens distortion": ("lenscorrection=k1=0.2", *NEAR_LOSSLESS),
    "interlaced": ("tinterlace=interleave_top,setfield=tff", "-flags", "+ildct", *NEAR_LOSSLESS),
    "reversed": ("reverse", *NEAR_LOSSLESS),
    "out and back": (OUT_AND_BACK, *NEAR_LOSSLESS),
}


def cached_variant(shared, name, variant):
    """A clip's variant, made on first use. Its file is named for the recipe that made it."""
    graph, *options = recipe = VARIANTS[variant]
    label = "-".join(variant.replace("%", "").split())
    path = CACHE / "variants" / f"{name}-{label}-{zlib.crc32(repr(recipe).encode()):08x}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        source, partial = clip_path(shared, CLIPS[name].footage), path.with_suffix(".part.mp4")
        ffmpeg("-i", source, "-an", "-vf", graph, "-pix_fmt", "yuv420p", *options, partial)
        partial.replace(path)
    return path


def total(footage, model):
    with TemporaryDirectory() as out:
        return count(footage, model=model, out=out).total


def column(shared, name, variants):
    clip = CLIPS[name]
    plain = total(clip_path(shared, clip.footage), clip.model)
    others = (total(cached_variant(shared, name, variant), clip.model) for variant in variants)
    return str(plain), *(f"{other} ({other / max(plain, 1) - 1:+.1%})" for other in others)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shared")
    parser.add_argument("--only", default="", help="the clips whose names hold this word")
    parser.add_argument("--variant", default="", help="the variants whose names hold this word")
    given = parser.parse_args()
    names = [name for name in NAMES if given.only in name]
    variants = [variant for variant in VARIANTS if given.variant in variant]
    columns = [column(given.shared, name, variants) for name in names]
    print_table(("total", *names), list(zip(["as filmed", *variants], *columns, strict=True)))


if __name__ == "__main__":
    main()
