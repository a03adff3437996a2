import numpy as np
import pytest

from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.core.tracks import Step
from croptally.counting.ledger import Ledger

WHOLE, CUT = (40, 40, 60, 60), (0, 40, 20, 60)


def see(ledger, index, stage, box=WHOLE, track=1, **events):
    step = Step(Detections.of([box], [0.8], [stage]), np.array([track]), **events)
    return ledger.record(Frame(index, index / 10, (100, 100)), step)


@pytest.mark.parametrize(("rule", "stage"), [("vote", 1), ("crossing", 0)])
def test_an_organ_that_looks_unripe_at_first_and_at_the_centre(rule, stage):
    ledger = Ledger(2, rule)
    for index in range(10):
        see(ledger, index, int(index not in (0, 5)), confirmed=(1,) * (index == 5))
    assert ledger.stage([1]) == stage
    assert ledger.probabilities([1]) == pytest.approx([0.2, 0.8])


def test_a_whole_view_outweighs_cut_ones_and_gives_the_picture():
    ledger = Ledger(2)
    see(ledger, 0, 0, CUT)
    see(ledger, 1, 0, CUT)
    assert see(ledger, 2, 1, track=2) == [2]
    assert see(ledger, 3, 1, track=2) == []
    assert (ledger.stage([1, 2]), ledger.best([1, 2]), ledger.entries[2].best_frame) == (1, 2, 3)


def test_a_dropped_track_is_forgotten():
    ledger = Ledger(1)
    assert see(ledger, 0, 0, dropped=(1,)) == []
    assert not ledger.entries
