"""Bags on the command line."""

import csv
import json

import pytest

from croptally.media.photos import encode_jpeg
from croptally.simulation.bags import recording
from tests.runs.disc_row import film

LEFT, RIGHT = "/left/image_raw/compressed", "/right/image_raw/compressed"
FILMS = {LEFT: film(seed=0), RIGHT: film(seed=2)}


def record(path, format, *topics):
    with recording(path, format) as bag:
        for n in range(30):
            for topic in topics:
                bag.compressed(topic, 1 + n / 30, "jpeg", encode_jpeg(FILMS[topic][0][n]))
    return path


@pytest.fixture
def count(croptally, disc_model, tmp_path):
    return lambda *words: croptally("count", *words, "--model", disc_model, "--out", tmp_path / "o")


def test_two_cameras_are_counted_one_at_a_time(count, croptally, tmp_path):
    assert FILMS[LEFT][1] != FILMS[RIGHT][1]
    bag = record(tmp_path / "row", "mcap", LEFT, RIGHT)
    refused = count(bag)
    assert (refused.status, f"--topic: {LEFT}, {RIGHT}\n" in refused.err) == (2, True)
    for topic, (_, truth) in FILMS.items():
        counted = count(bag, "--topic", topic, "--json", "--overwrite", "--video")
        assert (counted.status, json.loads(counted.out)["stages"]) == (0, truth)
    taken = croptally("frames", bag, "--topic", LEFT, "--every", 10, "--out", tmp_path / "photos")
    assert (taken.status, len(list(tmp_path.glob("photos/*.jpg")))) == (0, 3)


def test_a_bag_that_is_cut_off_gives_a_partial_run(count, tmp_path):
    bag = record(tmp_path / "row.bag", "ros1", LEFT)
    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size // 2])
    counted = count(bag, "--json")
    counts = json.loads(counted.out)
    assert (counted.status, counts["complete"]) == (3, False)
    assert 0 < counts["total"] < sum(FILMS[LEFT][1].values())


def test_a_folder_of_bags_is_a_farm(count, tmp_path):
    (week := tmp_path / "week").mkdir()
    record(week / "a.bag", "ros1", LEFT, RIGHT)
    record(week / "b", "sqlite", RIGHT)
    assert count(week, "--topic", RIGHT, "--workers", 1).status == 0
    with (tmp_path / "o/counts.csv").open() as file:
        reds = {row["name"]: int(row["red"]) for row in csv.DictReader(file)}
    assert reds == dict.fromkeys("ab", FILMS[RIGHT][1]["red"])


def test_a_video_has_no_topics(count, disc_video):
    assert "--topic does not go with" in count(disc_video[0], "--topic", LEFT).err
