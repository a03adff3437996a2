import numpy as np

from benchmarks.scoring import pair, score_count


def organ(identity, left, frames=range(1, 11), stage=0, visibility=1.0):
    return [[frame, identity, left, 0, 20, 20, 1, stage, visibility] for frame in frames]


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
