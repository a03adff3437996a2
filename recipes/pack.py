"""Copy the sets with their photos compressed harder, to carry them to a machine with a GPU.

python -m recipes.pack PHOTOS PACKED
"""

import argparse
import shutil
from pathlib import Path

from PIL import Image

from croptally.media.photos import read_photo
from recipes.sources import SOURCES

QUALITY = 65  # the ten sets then take under 64 MiB


def copy(source, target):
    if Path(source).suffix.lower() not in (".jpg", ".jpeg", ".png"):
        return shutil.copyfile(source, target)
    photo = Image.fromarray(read_photo(Path(source)))
    return photo.save(Path(target).with_suffix(".webp"), quality=QUALITY)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="the folder that holds the sets")
    parser.add_argument("packed", type=Path, help="a new folder, to give recipes.bundled as PHOTOS")
    asked = parser.parse_args()
    for name in SOURCES:
        shutil.copytree(asked.photos / name, asked.packed / name, copy_function=copy)


if __name__ == "__main__":
    main()
