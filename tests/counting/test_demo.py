import pytest

from croptally import open_run


def test_the_demo_counts_a_simulated_row_with_the_bundled_model(croptally, tmp_path):
    result = croptally("demo", "--out", tmp_path)
    assert result.status == 0 and "simulated" in result.out
    rows = [line.split() for line in result.out.splitlines()[3:7]]
    table = {stage: (int(counted), int(true)) for stage, counted, true in rows}
    run = open_run(tmp_path)
    assert {stage: table[stage][0] for stage in run.stages} == run.stages
    assert run.result.model.name == "tomato" and min(run.stages.values()) > 0
    assert run.total == pytest.approx(table["total"][1], rel=0.2)
    assert (tmp_path / "annotated.mp4").exists() and (tmp_path / "report.html").exists()
