import os

import polars as pl
import pytest

from ivrules.errors import IVRulesError
from ivrules.tables.output import atomic_path, spreadsheet_safe


def test_success_gives_an_ordinary_file(tmp_path):
    target, ordinary = tmp_path / "list.csv", tmp_path / "ordinary"
    with atomic_path(target) as temporary:
        temporary.write_text("new")
        assert not target.exists()
    ordinary.touch()
    assert target.read_text() == "new"
    assert target.stat().st_mode == ordinary.stat().st_mode
    assert set(tmp_path.iterdir()) == {target, ordinary}


def test_failure_leaves_the_old_file(tmp_path):
    target = tmp_path / "list.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_private_file_stays_private(tmp_path):
    target = tmp_path / "list.csv"
    target.touch(mode=0o600)
    mode = target.stat().st_mode
    with atomic_path(target):
        pass
    assert target.stat().st_mode == mode


@pytest.mark.parametrize("name", ["absent/list.csv", "."])
def test_unwritable_paths_are_named(tmp_path, name):
    with pytest.raises(IVRulesError, match="Could not write") as caught, atomic_path(tmp_path / name):
        pass
    assert str(tmp_path / name) in str(caught.value)


def test_formulas_are_disarmed():
    risky = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\tx"]
    harmless = ["-12", "+1.5e3", "007", "a=b", None]
    safe = spreadsheet_safe(pl.Series("id", risky + harmless))
    assert safe.name == "id"
    assert safe.to_list() == ["'" + cell for cell in risky] + harmless
    assert spreadsheet_safe(pl.Series([-12])).to_list() == [-12]


def test_a_read_only_file_is_kept(tmp_path):
    target = tmp_path / "list.csv"
    target.write_text("old")
    target.chmod(0o444)
    with pytest.raises(IVRulesError, match="read-only"), atomic_path(target) as temporary:
        temporary.write_text("new")
    assert target.read_text() == "old"


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_an_open_stream_gets_all_or_nothing(tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        with pytest.raises(KeyboardInterrupt), atomic_path(f"/dev/fd/{log.fileno()}") as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt
        with atomic_path(f"/dev/fd/{log.fileno()}") as temporary:
            temporary.write_text("whole")
    assert (tmp_path / "log").read_text() == "earlier\nwhole"
