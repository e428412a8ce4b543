import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from distributed import LocalCluster
from worlds import fit, world

import ivrules
from ivrules import IVRulesError
from ivrules.cli import main
from ivrules.scores.problem import Budget, Problem
from ivrules.simulation.designs import DESIGNS
from ivrules.simulation.summary import summarise
from ivrules.simulation.truth import Truth

QUICK = {"rules": [{"treat": 0.25}], "versus": "random", "repeats": 1}
OWN = """
import ivrules
from scipy.special import expit
mine = ivrules.Design(
    "mine",
    people=lambda rng, n: {"x": rng.standard_normal(n)},
    instrument=lambda w: expit(w["x"] / 4),
    treatment=lambda w, z, u: 0.2 * u + 0.7 * z,
    outcome=lambda w, a, u: u + a * (1 + 0.4 * w["x"]),
    noise=lambda rng, n: rng.standard_normal(n),
)
"""


@pytest.mark.parametrize(
    ("design", "counts", "budget", "versus", "published"),
    [
        ("slides", "encouraged", None, "nobody", 0.0281),
        ("slides", "encouraged", 0.25, "random", 0.0211),
        ("slides", "encouraged_and_treated", 0.25, "random", 0.00557),
        ("later_talk", "treated", 0.68, "random", 0.0127),
    ],
)
def test_true_optimal_gains(design, counts, budget, versus, published):
    problem = Problem("expected" if counts == "encouraged" else "encouragement", (Budget(budget, counts),))
    truth = Truth(DESIGNS[design].population(300_000), problem)
    assert truth.gain(truth.best(), versus) == pytest.approx(published, rel=0.015)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_samples_follow_their_designs_truths(design):
    sample, truth = design.sample(30_000, 1), design.population(30_000, 1)  # the same people
    z, a, y = (sample[role].to_numpy() for role in ("instrument", "treatment", "outcome"))
    contrast = 1 / (z + truth.instrument_probability - 1)
    for error in (contrast * a - truth.compliance, contrast * y - truth.encouragement_effect):
        assert abs(error.mean()) < 4 * error.std() / np.sqrt(len(z))


def test_the_summary_by_hand():
    # estimate, low, high, delivered, optimal
    row = summarise([[[2, 1, 3, 2, 4]], [[1, -1, 3, 2, 3]], [[4, 3, 5, 2, 4]], "refused"], 0, 0.95)
    expected = {
        "refused": 1 / 4,
        "bias": 1 / 3,
        "coverage": 2 / 3,
        "optimal_coverage": 2 / 3,
        "lower_bound_coverage": 2 / 3,
    }
    expected |= {"power": 2 / 3, "width": 8 / 3, "regret": 5 / 3, "coverage_error": 1 / 3}
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_your_own_design_shows_how_many_people_you_need(tmp_path, capsys):
    (tmp_path / "own.py").write_text(OWN)
    options = "--n 200 5000 --replicates 8 --treat 0.3 --versus random --repeats 1 --n-jobs 1 --json"
    assert main(["simulate", f"{tmp_path / 'own.py'}:mine", *options.split(), "--out", str(tmp_path)]) == 0
    small, large = json.loads(capsys.readouterr().out)["entries"]
    assert small["power"] < 0.6 < large["power"]
    assert large["optimal_gain"] == pytest.approx(
        0.4 * 0.3477, rel=0.02
    )  # the normal density at its 70% point
    assert (tmp_path / "simulation.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "simulation.csv").read_text().splitlines()) == 3


def test_a_design_in_a_script_reaches_the_workers(tmp_path):
    call = "print(ivrules.simulate(mine, 300, 2, repeats=1, n_jobs=2).entries[0]['n'])"
    (tmp_path / "script.py").write_text(OWN + call)
    assert (
        subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True).stdout.strip() == b"300"
    )


def journal(folder):
    return [line for path in folder.glob("*.jsonl") for line in path.read_text().splitlines() if line]


@pytest.fixture(scope="module")
def serial():
    return ivrules.simulate("no_effect", 300, 24, n_jobs=1, **QUICK).to_dict()


def test_a_killed_run_resumes_with_nothing_lost(tmp_path, serial):
    options = QUICK | {"n_jobs": 1, "checkpoint": str(tmp_path)}
    code = f"import ivrules; ivrules.simulate('no_effect', 300, 999, **{options})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while len(journal(tmp_path)) < 4 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    path, done, steps = next(tmp_path.glob("*.jsonl")), len(journal(tmp_path)), []
    path.write_text(path.read_text()[:-20])  # as if killed while writing
    resumed = ivrules.simulate(
        "no_effect", 300, 24, n_jobs=2, checkpoint=tmp_path, progress=lambda *s: steps.append(s), **QUICK
    )
    assert resumed.to_dict() == serial
    assert len(steps) == 24 - (done - 1)


def test_a_cluster_gives_the_serial_numbers_even_if_a_worker_dies(serial):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        data, address = world(1000), cluster.scheduler_address
        here, there = (
            fit(data, repeats=3, **where).treatment_rule(0.25) for where in ({}, {"scheduler": address})
        )
        assert there.gain() == here.gain()
        assert (there.priority(data) == here.priority(data)).all()

        victim = cluster.workers[0].pid

        def kill_one(_, share):
            if share == 0.25:
                os.kill(victim, signal.SIGTERM)

        assert (
            ivrules.simulate("no_effect", 300, 24, scheduler=address, progress=kill_one, **QUICK).to_dict()
            == serial
        )
        assert victim not in [child.pid for child in multiprocessing.active_children()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "slide"}, "design is 'slide'"),
        ({"n": 5}, "n is 5"),
        ({"rules": [0.25]}, "A rule is given as 0.25"),
        ({"rules": [{"treat": 0.25, "counts": "treated"}]}, "is 'counts'"),
        ({"rules": [{"treat": 25}]}, "Every replicate was refused.*a share"),
        ({"fold": 3}, "is 'fold'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(IVRulesError, match=message):
        ivrules.simulate(
            **{"design": "no_effect", "n": 200, "replicates": 2, "n_jobs": 1, "repeats": 1} | options
        )
