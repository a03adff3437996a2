import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally.core.errors import InputError, LimitError
from croptally.tables import mot
from croptally.tables.mot import read_mot, write_mot
from tests.datasets.sets import write

ROWS = "1,-1,10.5,20,30,40,0.5,1,-1\n3,-1,1,2,3,4,0.25,0,-1\n"
HEADER = "frame,id,x,y,w,h,score,stage,visibility\n"


def read(root, rows, classes="green\nred\n"):
    write(root, {"det.txt": rows} | ({"classes.txt": classes} if classes else {}))
    return read_mot(root / "det.txt")


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        "\ufeff" + ROWS.replace("\n", "\r\n\r\n"),
        ROWS.replace("\n", "\r"),
        ROWS.replace(",", " "),
        ROWS.replace(",", ", "),
        ROWS.replace(",", "\t"),
        ROWS.replace("\n", ",,\n") + ",,,\n",
        (HEADER + ROWS).replace(",", ";").replace(".", ","),
        (HEADER + ROWS).replace(",", " ").replace(".", ","),
        "\n".join(",".join(f'"{c}"' for c in row.split(",")) for row in (HEADER + ROWS).split()),
        ROWS.replace("\n", ",checked by Li\n"),
        "# made on Monday\n" + ROWS,
        "Row 7, Monday\n\nFrame, ID, bb_left, bb_top, bb_width, bb_height, conf, class\n" + ROWS,
        "".join(reversed(ROWS.splitlines(True))),
        "1.000e+00 -1 1.05e+01 20 30 40 .5 1.0\n3.0 -1 1 2 3 4 .25 0.0",
        "frame,id,y,x,h,w,conf,track_age,class\n1,-1,20,10.5,40,30,.5,0,1\n3,-1,2,1,4,3,.25,7,0",
        "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame\n"
        "10.5,20,40.5,60,1,.5,4,red,1\n1,2,4,6,0,.25,5,green,3",
        "# frame x_center y_center w h cls score\n1 25.5 40 30 40 1 .5\n3 2.5 4 3 4 0 .25",
        "," + HEADER + "0,1,-1,10.5,20,30,40,0.5,1,1\n1,3,-1,1,2,3,4,0.25,0,1,a note",
        "".join(f",{line}\n" for line in (HEADER + ROWS).split()),
        "<frame>,<id>,<bb_left>,<bb_top>,<bb_width>,<bb_height>,<conf>,<class>,<x>\n" + ROWS,
    ],
)
def test_a_file_as_users_save_it(tmp_path, rows):
    table = read(tmp_path, rows)
    assert table.frames.tolist() == [1, 3]
    assert table.boxes.tolist() == [[10.5, 20, 40.5, 60], [1, 2, 4, 6]]
    assert (table.scores.tolist(), table.stages.tolist()) == ([0.5, 0.25], [1, 0])
    assert [len(table.at(number)) for number in (1, 2, 3, 4)] == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("rows", "classes", "names", "stages"),
    [
        (ROWS, "", ("stage 0", "stage 1"), [1, 0]),
        (ROWS, "\ufeff绿\r\n\r\n红 \r\n", ("绿", "红"), [1, 0]),
        (ROWS, "ripe\nRipe\n", ("ripe",), [0, 0]),
        ("1,-1,1,2,3,4", "", ("organ",), [0]),
        ("1,-1,1,2,3,4,-1,-1,-1,-1", "grape", ("grape",), [0]),
        ("1,1,1,2,3,4,1,4.48,5.5,0", "", ("organ",), [0]),  # a position in metres
        (ROWS + "4,-1,1,2,3,4,1,-1,-1", "green\nred", ("green", "red", "organ"), [1, 0, 2]),
        ("", "green\nred", ("green", "red"), []),
        (HEADER, "", ("organ",), []),
    ],
)
def test_stage_names(tmp_path, rows, classes, names, stages):
    table = read(tmp_path, rows, classes)
    assert (table.stage_names, table.stages.tolist()) == (names, stages)
    assert (table.scores > 0).all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS + "0,-1,1,2,3,4,1,0,-1", ":3: frames are numbered 1, 2, 3"),
        (ROWS + "4,-1,1,2,3,4,1,2,-1", ":3: .*classes.txt names only 2"),
        (ROWS + "4,-1,1,2,3,4,87,0,-1", ":3: the score is not from 0 to 1"),
        (ROWS + "4,-1,1,2,-3,4,1,0,-1", ":3: .*negative width"),
        (ROWS + "4,-1,nan,2,3,4,1,0,-1", ":3: .*not a finite number"),
        (ROWS + "4,-1,1,2,3,4,1,red,-1", ":3: expected numbers"),
        (ROWS + "4,-1,1,2,3,4", ":3: 6 columns, where other rows have 9"),
        (ROWS + "99999999,-1,1,2,3,4,1,0,-1", ":3: .*limit of 10000000"),
        ("1,,10,20,30,40,1,0", ":1: expected numbers"),
        ("1\t-1\t1,234\t20\t30\t40\t0.5\t0", ":1: expected numbers"),
        ("frame,id,x,y,size\n" + ROWS, ":1: the header must name"),
        ("frame,id,x,y,w,h,p\n" + ROWS, ":1: is 'p' the score"),
        ("frame,x,y,w,h,label\n1,1,2,3,4,red", ":2: expected numbers, as frame,x,y,w,h,label"),
        ('1,-1,"10,5","20,5",30,40', ":1: expected numbers"),
        ("1,-1,10,20,30,40,#N/A", ":1: expected numbers"),
        (ROWS.encode("utf-16"), ":1: not UTF-8"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"det.txt{message}"):
        read(tmp_path, rows)


@pytest.mark.parametrize("first", [1, 0])
def test_cvats_classes_run_from_one(tmp_path, first):
    rows = "".join(f"1,{n},{n},2,3,4,1,{first + stage},1.0\n" for n, stage in enumerate([0, 0, 1]))
    write(tmp_path, {"gt.txt": rows, "labels.txt": "unripe\nripe"})
    table = read_mot(tmp_path / "gt.txt")
    assert (table.stage_names, table.stages.tolist()) == (("unripe", "ripe"), [0, 0, 1])


def test_limits(tmp_path, monkeypatch):
    assert len(read(tmp_path, "7,-1,1,2,3,4\n" * 5000)) == 5000
    with pytest.raises(LimitError, match="frame 7 is over the limit of 5000"):
        read(tmp_path, "7,-1,1,2,3,4\n" * 5001)
    monkeypatch.setattr(mot, "MAX_FILE_BYTES", 10)
    with pytest.raises(LimitError, match="larger than the limit"):
        read(tmp_path, ROWS)


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_what_is_written_is_read_back_in_chunks_of_any_size(seed, chunk_rows):
    rng = np.random.default_rng(seed)
    frames, ids, stages = rng.integers(1, 9, (3, 30))
    boxes = np.sort(rng.uniform(-50, 4000, (30, 2, 2)), 1).reshape(30, 4)
    scores = rng.random(30)
    with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
        patch.setattr(mot, "CHUNK_ROWS", chunk_rows)
        write_mot(Path(root, "det.txt"), [(frames, ids, boxes, scores, stages)])
        table = read_mot(Path(root, "det.txt"))
    order = np.argsort(frames, kind="stable")
    assert (np.c_[table.frames, table.ids, table.stages] == np.c_[frames, ids, stages][order]).all()
    assert table.boxes == pytest.approx(boxes[order], abs=0.011)
    assert table.scores == pytest.approx(scores[order], abs=1e-4)
