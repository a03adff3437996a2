import csv

import pytest

from croptally.core.errors import MissingExtraError, describe, needs_extra
from croptally.core.files import replacing, write_csv


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "counts.json").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("ha")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_text_stays_text_in_a_table(tmp_path):
    write_csv(tmp_path / "a.csv", ["=1+1", "菜心"], [["\t@x", -1.5], ['a,"b"\nc', None]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [*csv.reader(file)] == [["'=1+1", "菜心"], ["'\t@x", "-1.5"], ['a,"b"\nc', ""]]


def test_a_missing_extra_says_what_to_install():
    with pytest.raises(MissingExtraError, match=r"pip install .*\[app\]"), needs_extra("app"):
        import no_such_package  # noqa: F401


def test_a_system_error_names_its_file_first():
    assert describe(PermissionError(13, "Permission denied", "a\nb")) == "a b: Permission denied"
