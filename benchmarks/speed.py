"""Time and memory beside DoubleML and ForestDRIV, measured in the same run.

python benchmarks/speed.py [scaling | peers | predict | doubt | imports]...
python benchmarks/speed.py one ROWS
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import polars as pl
from common import fit, markdown, setting
from scipy.special import expit

from ivrules.simulation.designs import DESIGNS
from ivrules.simulation.ranking_designs import additive, normals


def design(covariates):
    """Curved, with a product and a jump, so that every learner has work to do."""
    return additive(
        "timing",
        "",
        normals(covariates, 0.2),
        effect=lambda w: 0.3 + 0.5 * w["x1"] + 0.5 * (w["x2"] > 0),
        baseline=lambda w: (
            w["x3"] + np.sin(2 * w["x4"]) + 0.5 * w["x1"] * w["x5"] + (w["x6"] > 0) * (w["x7"] > 0)
        ),
        compliance=lambda w: 0.3 + 0.4 * expit(w["x2"]),
        instrument=lambda w: expit(0.5 * w["x3"]),
    )


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def whole_job(sample, **options):
    return fit(sample, **options).treatment_rule(0.25).gain()


def beside_doubleml(name, world, n, runs):
    import peers

    cores, times = joblib.cpu_count(), []
    for seed in range(runs + (runs > 1)):  # the first of several runs warms up
        sample = world.sample(n, seed)
        arrays = peers.matrices(sample, sample.head(0).drop(peers.ROLES))[:4]
        start = time.perf_counter()
        study = fit(sample, repeats=1)
        fitted = time.perf_counter() - start
        times.append(
            [
                fitted + seconds(lambda: study.treatment_rule(0.25).gain()),  # noqa: B023
                seconds(lambda: peers.fit_doubleml(*arrays, threads=cores)),  # noqa: B023
                seconds(lambda: peers.fit_doubleml(*arrays, folds_at_once=cores)),  # noqa: B023
                seconds(lambda: whole_job(sample)),  # noqa: B023
                *(share / fitted for share in follow_ups(study)),
            ]
        )
    ours, threaded, by_fold, default, rule, gain = np.median(times[-runs:], axis=0)
    return {
        "data": name,
        "ivrules, s": ours,
        "DoubleML, s": min(threaded, by_fold),
        "ratio": ours / min(threaded, by_fold),
        "default repeats, s": default,
        "another rule, % of fit": 100 * rule,
        "another gain, % of fit": 100 * gain,
    }


def follow_ups(study):
    """The slower of the two kinds of rule, and of their first gains."""
    times = []
    for make in (lambda: study.treatment_rule(0.4), lambda: study.encouragement_rule(0.5)):
        start = time.perf_counter()
        rule = make()
        times.append([time.perf_counter() - start, seconds(rule.gain)])
    return np.max(times, axis=0)


def peers_table():
    cases = [
        ("4,000 × 10", design(10), 4_000, 9),
        ("4,000 × 60", design(60), 4_000, 5),
        ("55,272 × 17 binary", DESIGNS["application"], 55_272, 3),
        ("1,000,000 × 20", design(20), 1_000_000, 1),
    ]
    return [beside_doubleml(*case) for case in cases]


def predict_table():
    import peers

    sample, fresh = design(10).sample(4_000), design(10).population(50_000, 1).covariates
    *arrays, matrix = peers.matrices(sample, fresh)
    forest, rule = peers.fit_driv("ForestDRIV", *arrays, threads=-1), fit(sample).treatment_rule(0.25)
    ours = np.median([seconds(lambda: rule.predict(fresh)) for _ in range(3)])
    theirs = np.median([seconds(lambda: forest.effect(matrix)) for _ in range(3)])
    return [
        {"new people": len(fresh), "ivrules, s": ours, "ForestDRIV, s": theirs, "times faster": theirs / ours}
    ]


def doubt_table():
    """Each question is put to a study of its own, so none profits from another's regressions."""
    questions = {
        "effect_bounds": lambda study: study.effect_bounds(),
        "gain_bounds": lambda study: study.treatment_rule(0.25).gain_bounds(),
        "worst_case rule": lambda study: study.treatment_rule(0.25, criterion="worst_case").gain_bounds(),
        "compliers rule": lambda study: study.treatment_rule(0.25, criterion="compliers").complier_gain(),
        "tipping_points": lambda study: study.treatment_rule(0.25).tipping_points(),
        "curve": lambda study: study.treatment_rule(0.25).curve(),
        "tree and gain": lambda study: study.treatment_rule(0.25, max_depth=2).gain(),
        "decide_on and versus": lambda study: study.treatment_rule(0.25, decide_on=["x1"]).gain(
            "unrestricted"
        ),
        "evaluate and gain": lambda study: study.evaluate(lambda w: w["x1"] > 0).gain(),
        "by_group": lambda study: study.treatment_rule(0.25).by_group("x1"),
    }

    def share(ask, seed):
        sample, start = DESIGNS["binary"].sample(8_000, seed), time.perf_counter()
        study = fit(sample, repeats=1)
        return 100 / (time.perf_counter() - start) * seconds(lambda: ask(study))

    return [{name: np.median([share(ask, seed) for seed in range(3)]) for name, ask in questions.items()}]


def peak_gigabytes():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def scaling_table():
    rows = []
    for n in (10_000, 100_000, 1_000_000):  # each in its own process, for its own peak
        answer = subprocess.run([sys.executable, __file__, "one", str(n)], capture_output=True, check=True)
        rows.append({"rows × 20": n, **json.loads(answer.stdout)})
    return rows


def one(n):
    whole_job(design(20).sample(1_000), repeats=1)
    sample = design(20).sample(n)
    print(json.dumps({"seconds": seconds(lambda: whole_job(sample, repeats=1)), "peak GB": peak_gigabytes()}))


def imports_table():
    def importing(*arguments):
        log = subprocess.run(
            [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
        )
        own = [
            line.split(":")[1].split("|")[0]
            for line in log.stderr.splitlines()
            if line.startswith("import time")
        ]
        return sum(map(int, own[1:])) / 1e6

    with tempfile.TemporaryDirectory() as folder:
        design(10).sample(1_000).with_columns(pl.all().round(3)).write_csv(file := Path(folder, "small.csv"))
        roles = [f"--{role}={role}" for role in ("outcome", "treatment", "instrument")]
        commands = {
            "ivrules --help": ["-m", "ivrules", "--help"],
            "ivrules fit": ["-m", "ivrules", "fit", file, *roles, "--covariates=x1,x2,x3", "--treat=0.25"],
            "import doubleml, lightgbm": ["-c", "import doubleml, lightgbm"],
        }
        return [
            {"command": name, "importing, s": np.median([importing(*words) for _ in range(3)])}
            for name, words in commands.items()
        ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tables = {
        "scaling": scaling_table,  # first, as a child process inherits its parent's peak
        "peers": peers_table,
        "predict": predict_table,
        "doubt": doubt_table,
        "imports": imports_table,
    }
    if sys.argv[1:2] == ["one"]:
        one(int(sys.argv[2]))
    else:
        for name in sys.argv[1:] or tables:
            print(markdown(tables[name]()), end="\n\n", flush=True)
        print(setting())
