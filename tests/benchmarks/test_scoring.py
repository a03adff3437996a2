import numpy as np

from benchmarks.scoring import (
    BEHIND,
    OWED,
    REGION_BEHIND,
    UNCLEAR,
    UNCLEAR_REGION,
    pair,
    score_count,
)


def organ(identity, left, frames=range(1, 11), stage=0, visibility=1.0, flag=OWED, side=20):
    return [[frame, identity, left, 0, side, side, flag, stage, visibility] for frame in frames]


def rows(*organs):
    return np.array([row for rows in organs for row in rows], float)


TRUTH = rows(organ(1, 0), organ(2, 100), organ(3, 200, stage=1), organ(4, 300, stage=1))


def test_the_truth_scores_perfectly_under_other_ids():
    tracks = TRUTH.copy()
    tracks[:, 1] = 50 - tracks[:, 1]
    score = score_count(TRUTH, tracks[::-1])
    assert (score["counted"], score["organ_error"], score["stage_accuracy"]) == (4, 0, 1)


def test_faults_do_not_cancel_though_the_total_is_right():
    split = organ(7, 0, range(1, 8)), organ(8, 0, range(8, 11))
    tracks = rows(*split, organ(9, 500, stage=1), organ(10, 200, stage=1))
    found = pair(TRUTH, tracks)
    assert found.pairs == {1: 7, 3: 10}
    assert (found.missed, found.duplicates, found.false) == ({2, 4}, {8}, {9})
    score = score_count(TRUTH, tracks)
    assert (score["counted"], score["organ_error"], score["stage_accuracy"]) == (4, 1, 1)


def test_a_box_must_overlap_by_two_fifths():
    assert pair(TRUTH, rows(organ(7, 8), organ(8, 109))).pairs == {1: 7}  # IoU 0.43 and 0.38


def test_an_organ_takes_its_most_frequent_stage():
    wavering = organ(1, 0, range(1, 5)), organ(1, 0, range(5, 11), stage=1)
    score = score_count(TRUTH, np.r_[rows(*wavering), TRUTH[10:]])
    assert (score["wrong_stage"], score["organ_error"], score["stage_accuracy"]) == (1, 0, 0.5)


def test_organs_barely_seen_are_ignored_whether_counted_or_not():
    truth = np.r_[TRUTH, rows(organ(5, 400, range(1, 5)), organ(6, 500, visibility=0.4))]
    assert score_count(truth, truth) == score_count(truth, TRUTH) == score_count(TRUTH, TRUTH)


def test_an_empty_file_misses_everything(tmp_path):
    np.savetxt(tmp_path / "gt.txt", TRUTH, delimiter=",")
    (tmp_path / "tracks.txt").touch()
    score = score_count(tmp_path / "gt.txt", tmp_path / "tracks.txt")
    assert (score["missed"], score["organ_error"], score["stage_accuracy"]) == (4, 1, 0)


def test_what_is_unclear_is_neither_right_nor_wrong():
    unclear = organ(5, 400, flag=UNCLEAR), organ(6, 500, flag=UNCLEAR_REGION, side=100)
    truth = np.r_[TRUTH, rows(*unclear)]
    tracks = np.r_[TRUTH, rows(organ(7, 400), organ(8, 402), organ(9, 520), organ(10, 589))]
    assert score_count(truth, tracks) == score_count(truth, TRUTH) == score_count(TRUTH, TRUTH)
    assert pair(truth, rows(organ(7, 591))).false == {7}


def test_a_region_excuses_no_organ_that_is_owed_in_it():
    truth = np.r_[TRUTH, rows(organ(5, 0, flag=UNCLEAR_REGION, side=150))]
    found = pair(truth, rows(organ(7, 0), organ(8, 1, range(1, 5))))
    assert (found.missed, found.duplicates) == ({2, 3, 4}, {8})


def test_rows_behind_are_false_unless_all_rows_are_counted():
    behind = organ(5, 400, flag=BEHIND), organ(6, 450, flag=BEHIND)
    truth = np.r_[TRUTH, rows(*behind, organ(7, 500, flag=REGION_BEHIND, side=100))]
    tracks = np.r_[TRUTH, rows(organ(8, 400), organ(9, 520), organ(10, 700))]
    near, every = pair(truth, tracks), pair(truth, tracks, all_rows=True)
    assert (near.missed, near.false, near.behind) == (set(), {8, 9, 10}, {8, 9})
    assert (every.missed, every.false, every.behind) == ({6}, {10}, set())
