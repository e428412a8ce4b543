"""Threads, signals, forks and standard output: nothing is lost, and nothing is left behind."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lightgbm
import matplotlib
import psutil
import pytest
import threadpoolctl
from sklearn.linear_model import LinearRegression
from worlds import fit, numbers, world

import ivrules
from ivrules.cli import main
from ivrules.learners.inputs import predict
from ivrules.process import ignoring

FIXTURES = Path(__file__).parent / "fixtures"
APPLY = ["apply", str(FIXTURES / "flexible-1.ivr"), str(FIXTURES / "people.csv")]
DATA = world(600)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, forks or /dev")


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "ivrules", *arguments], stderr=subprocess.PIPE, **options)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def settings():
    pools = [each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"]
    drawing = [matplotlib.rcParams[name] for name in ("svg.fonttype", "svg.hashsalt")]
    return pools, drawing, list(warnings.filters)


def together(*tasks):
    with ThreadPoolExecutor(len(tasks)) as threads:
        return list(threads.map(lambda task: task(), tasks))


def test_lightgbm_is_silent_on_every_thread(capfd, monkeypatch):
    monkeypatch.setattr("ivrules.inference.repeats.THREADS_FROM", 0)
    monkeypatch.setattr("ivrules.nuisance.regressions.SHARE_FOLDS_FROM", 0)
    data = world(3000, effect=lambda w: 3 * (w.site == "east"))
    fit(data, covariates=["site"], learners=["boosting"], n_jobs=2)
    fit(DATA, learners={"outcome": lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1)}, n_jobs=2)
    together(lambda: ivrules.load(FIXTURES / "flexible-1.ivr").predict(FIXTURES / "people.csv"))
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("learners", [None, LinearRegression()])
def test_fits_on_threads_give_the_serial_numbers_and_restore_the_settings(learners):
    def task(n):
        return lambda: numbers(fit(world(n), learners=learners, n_jobs=2).treatment_rule(0.3).gain())

    tasks = [task(300), task(3000), task(1000)]
    serial = [each() for each in tasks]
    before = settings()
    assert together(*tasks) == serial
    assert settings() == before


def test_threads_can_share_a_study_and_it_can_still_be_copied(monkeypatch):
    def slowly(models, *arguments):  # so that the other threads arrive meanwhile
        time.sleep(0.3 * ("lower" in models))
        return predict(models, *arguments)

    monkeypatch.setattr("ivrules.scores.crossfit.predict", slowly)

    def tasks(study):
        criteria = ("worst_case", "minimax_regret", "worst_case", "expected")
        return [lambda c=c: numbers(study.treatment_rule(0.3, criterion=c).gain()) for c in criteria]

    study = fit(DATA, outcome_range=(-20, 20), repeats=2)
    serial = [task() for task in tasks(copy.deepcopy(study))]
    assert together(*tasks(study)) == serial
    assert [task() for task in tasks(pickle.loads(pickle.dumps(study)))] == serial


def test_reports_on_threads_are_the_serial_one(tmp_path):
    study, paths = fit(DATA, learners=["linear"], folds=3), [tmp_path / name for name in "abc"]
    study.treatment_rule(0.3).report(paths[0])
    before, rule = settings(), study.treatment_rule(0.3)
    together(lambda: rule.report(paths[1]), lambda: rule.report(paths[2]))
    assert paths[0].read_bytes() == paths[1].read_bytes() == paths[2].read_bytes()
    assert settings() == before


def test_a_warning_is_ignored_only_on_the_thread_that_asked():
    with pytest.warns(UserWarning) as caught, ignoring(UserWarning):
        warnings.warn("here", stacklevel=1)
        together(lambda: warnings.warn("there", stacklevel=1))
    assert [str(each.message) for each in caught] == ["there"]


@posix
def test_a_forked_child_predicts_or_says_what_to_do():
    code = f"""
import os, signal, ivrules
rule = ivrules.load({APPLY[1]!r})
for _ in range(2):
    if not os.fork():
        signal.alarm(20)
        try:
            print(len(rule.predict({APPLY[2]!r})), flush=True)
        except ivrules.IVRulesError as refusal:
            print(refusal, flush=True)
        os._exit(0)
    os.wait()
    rule.predict({APPLY[2]!r})
"""
    fresh, used = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.splitlines()
    assert fresh == "40"
    assert used == "40" or 'get_context("spawn")' in used


@posix
def test_a_list_sent_to_standard_output_is_added_to_a_log(tmp_path):
    assert main([*APPLY, "--out", str(tmp_path / "list.csv")]) == 0
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        assert command(*APPLY, "--out", "/dev/stdout", stdout=log).returncode == 0
    assert (tmp_path / "log").read_text() == "earlier\n" + (tmp_path / "list.csv").read_text()


def test_a_read_only_file_is_refused_before_the_work(tmp_path, capsys):
    (tmp_path / "rule.ivr").write_text("old")
    (tmp_path / "rule.ivr").chmod(0o444)
    flags = "--outcome y --treatment a --instrument z --covariates x --treat 0.3"
    assert main(["fit", "absent.csv", *flags.split(), "--out", str(tmp_path)]) == 2
    assert "rule.ivr: it is read-only" in capsys.readouterr().err
    assert (tmp_path / "rule.ivr").read_text() == "old"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("arguments", [["--help"], ["simulate"]])
def test_full_standard_output_is_a_refusal(arguments):
    with open("/dev/full", "w") as full:
        done = command(*arguments, stdout=full, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: Could not write")
    assert done.stderr.count("\n") == 1


@posix
def test_sigterm_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "list.csv").write_text("old")
    code = """
import time
from ivrules.tables.output import atomic_path
with atomic_path("list.csv") as temporary:
    temporary.write_text("half")
    print(flush=True)
    time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (partial,) = tmp_path.glob(".*")
        assert partial.stat().st_mode & 0o077 == 0
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@posix
def test_a_stopped_simulation_leaves_no_workers(tmp_path):
    flags = "simulate no_effect --n 200 --replicates 9999 --repeats 1 --n-jobs 2 --out"
    with psutil.Popen(
        [sys.executable, "-m", "ivrules", *flags.split(), tmp_path], stderr=subprocess.DEVNULL
    ) as process:
        try:
            wait_for(lambda: any(path.stat().st_size for path in tmp_path.glob("*.jsonl")))
            workers = process.children(recursive=True)
        finally:
            process.terminate()
    assert len(workers) >= 2
    wait_for(lambda: all(map(has_ended, workers)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
