import re
from datetime import date

from croptally.farm.overview import write_overview
from croptally.farm.table import Farm, FarmRow


def counted(row, day, green, red, **more):
    facts = {"total_range": (0, 99), "ready": ("red",), "complete": True, "row": row} | more
    stages = {"green": green, "red": red}
    return FarmRow(f"{row} #{day}", "v.mp4", date=date(2026, 6, day), stages=stages, **facts)


def page(folder, *rows):
    write_overview(Farm(folder, ("green", "red"), rows))
    return (folder / "overview.html").read_text("utf-8")


def test_rows_are_ranked_by_their_latest_readiness(tmp_path):
    rows = (
        counted("A", 8, 6, 4),
        counted("A", 1, 0, 10),
        counted("B", 8, 2, 8),
        counted("C", 1, 0, 0),
    )
    text = page(tmp_path, *rows)
    ranked = re.findall(r'<td><a href="([^"]*)">(\w)</a>', text)
    assert [name for _, name in ranked] == ["B", "A", "C"]
    assert ranked[0][0] == "./B%20%238/report.html"
    assert '<span class="big">20</span>' in text


def test_stages_are_plotted_where_there_are_two_dates(tmp_path):
    assert "<circle" not in page(tmp_path, counted("A", 1, 9, 1))
    text = page(tmp_path, counted("A", 1, 8, 0), counted("A", 8, 2, 4), counted("B", 8, 2, 8))
    heights = re.findall(r'<circle cx="[\d.]+%" cy="([\d.]+)%"', text)
    assert list(map(float, heights)) == [0, 75, 100, 25]  # 8, 2, 0 and 6 organs a video
