"""The commands, as a user types them."""

import json
import os
import subprocess
import sys
from inspect import signature

import numpy as np
import polars as pl
import pytest

import ivrules
from ivrules.cli import build_parser, fit, main
from ivrules.cli.study import COUNTS as COUNTED
from ivrules.scores.counting import COUNTS
from ivrules.scores.criteria import CRITERIA

HEAVY = {"numpy", "scipy", "polars", "pandas", "lightgbm", "matplotlib", "sklearn", "joblib"}
ROLES = ["--outcome", "y", "--treatment", "a", "--instrument", "z", "--covariates", "x,größe"]
QUICK = ["--repeats", "1", "--folds", "3", "--learners", "linear"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    rng, n = np.random.default_rng(0), 1200
    x, z = rng.normal(size=n), rng.random(n) < 0.5
    a = rng.random(n) < 0.2 + 0.7 * z
    columns = {"x": x, "größe": rng.uniform(1, 2, n), "z": z, "a": a, "y": 2 * a * x + rng.normal(size=n)}
    extra = {
        "arm": np.where(a, "trained", "not"),
        "w": rng.uniform(1, 2, n),
        "site": np.arange(n) // 4,
        "one": 1,
    }
    path = tmp_path_factory.mktemp("data") / "study.csv"
    pl.DataFrame(columns | extra).write_csv(path)
    return str(path)


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE, **options)


def test_help_and_version_import_no_numerical_library():
    code = f"""
import contextlib, sys
from ivrules.cli import COMMANDS, main
for arguments in [[], ["--help"], ["--version"], *([name, "--help"] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit):
        main(arguments)
sys.exit(str({HEAVY!r} & set(sys.modules)))
"""
    done = python(code, stdout=subprocess.PIPE)
    assert done.stderr.strip() == b"set()"
    assert f"ivrules {ivrules.__version__}".encode() in done.stdout


def test_every_option_has_a_flag():
    args = build_parser().parse_args(["fit", "study.csv", *ROLES, "--treat", "none"])
    rules = ivrules.Study.treatment_rule, ivrules.Study.encouragement_rule
    options = {name for call in (ivrules.fit, *rules) for name in signature(call).parameters}
    assert options - set(vars(args)) == {"data", "progress", "self", "budget"}
    assert args.treat is None
    assert (set(fit.CRITERIA), set(COUNTED)) == (set(CRITERIA) - {"encouragement"}, set(COUNTS))


def test_flags_give_what_python_gives(file, capsys):
    flags = (
        "--outcome y --treatment arm --treated trained --instrument z --covariates x,größe "
        "--weights w --cluster site --instrument-probability 0.5 --lower-is-better --outcome-range -1e2 1e2 "
        "--decide-on größe,x --seed 3 --encourage 0.4 --counts encouraged --cost größe --max-depth 2 "
        "--level 0.9 --estimator one_step --json"
    )
    assert main(["fit", file, *flags.split(), *QUICK]) == 0
    study = ivrules.fit(
        file,
        outcome="y",
        treatment="a",
        instrument="z",
        covariates=["x", "größe"],
        weights="w",
        cluster="site",
        instrument_probability=0.5,
        higher_is_better=False,
        seed=3,
        repeats=1,
        folds=3,
        learners=["linear"],
    )
    rule = study.encouragement_rule(0.4, counts="encouraged", cost="größe", max_depth=2)
    results = json.loads(capsys.readouterr().out)
    assert results["gains"]["nobody"] == rule.gain("nobody", level=0.9, estimator="one_step").to_dict()
    assert results["study"]["settings"]["outcome_range"] == [-100, 100]


def test_out_and_json_agree_whatever_the_jobs(file, tmp_path, capsys):
    command = ["fit", file, *ROLES, *QUICK, "--repeats", "2", "--treat", "0.25"]
    assert main([*command, "--n-jobs", "1", "--out", str(tmp_path / "new" / "out")]) == 0
    assert "Targeting beats a lottery" in capsys.readouterr().out
    assert main([*command, "--n-jobs", "2", "--json"]) == 0
    folder = tmp_path / "new" / "out"
    assert sorted(os.listdir(folder)) == ["report.html", "results.json", "rule.ivr"]
    assert (folder / "results.json").read_text() == capsys.readouterr().out
    assert ivrules.load(folder / "rule.ivr").predict(file).mean() == pytest.approx(0.25)


def test_a_failed_write_replaces_nothing(file, tmp_path):
    (tmp_path / "results.json").write_text("old")
    (tmp_path / "rule.ivr").mkdir()
    assert (
        main(["fit", file, *ROLES, *QUICK, "--covariates", "", "--treat", "0.25", "--out", str(tmp_path)])
        == 2
    )
    assert sorted(os.listdir(tmp_path)) == ["results.json", "rule.ivr"]
    assert (tmp_path / "results.json").read_text() == "old"


def test_a_warning_is_given_once(file, capsys):
    assert main(["fit", file, *ROLES, *QUICK, "--covariates", "x,one", "--treat", "none"]) == 0
    printed = capsys.readouterr()
    assert printed.err.count("Warning: Covariate 'one'") == 1
    assert "Warning" not in printed.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--treat 25", "a share of people from 0 to 1"),
        ("--treat 25%", "the budget is '25%'"),
        ("--treat -1", "the budget is '-1'"),
        ("", "--treat --encourage is required"),
        ("--treat none --encourage 0.5", "not allowed with"),
        ("--treat 0.2 --counts treated", "--counts applies to --encourage"),
        ("--encourage 0.2 --criterion expected", "--criterion applies to --treat"),
        ("--treat 3 --cost grösse", "Did you mean 'größe'"),
        ("--treat 0.2 --max-depth 0", "--max-depth is 0"),
        ("--treat 0.2 --level 95", "the level is '95'"),
        ("--treat 0.2 --out FILE/out", "Could not write in"),
    ],
)
def test_bad_flags_are_refused_before_the_file_is_read(file, capsys, flags, message):
    assert main(["fit", "absent.csv", *ROLES, *(flag.replace("FILE", file) for flag in flags.split())]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_a_refused_budget_leaves_no_folder(file, tmp_path, capsys):
    assert main(["fit", file, *ROLES, *QUICK, "--encourage", "0.05", "--out", str(tmp_path / "out")]) == 2
    assert "least feasible budget" in capsys.readouterr().err
    assert os.listdir(tmp_path) == []


def test_an_interruption(file, monkeypatch, capsys):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("ivrules.fitting.read_sample", interrupted)
    assert main(["fit", file, *ROLES, "--treat", "0.2"]) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


def test_an_ascii_terminal_and_no_matplotlib_without_out(file):
    code = "import sys; from ivrules.cli import main; sys.exit(main() or 'matplotlib' in sys.modules)"
    flags = [*ROLES, *QUICK, "--treat", "0.5", "--cost", "größe"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = python(code, "fit", file, *flags, stdout=subprocess.PIPE, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"gr\xf6\xdfe" in done.stdout


def test_a_closed_pipe(file):
    reader, writer = os.pipe()
    os.close(reader)
    code = "import runpy; runpy.run_module('ivrules', run_name='__main__')"
    done = python(code, "fit", file, *ROLES, *QUICK, "--treat", "0.5", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_demo_finds_the_truth_where_ignoring_confounding_does_not(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert "Ignoring the confounding promises" in capsys.readouterr().out
    ours, naive = json.loads((tmp_path / "results.json").read_text())["demo"].values()
    for row in ours.values():
        assert abs(row["estimate"] - row["truth"]) < 0.75 * (row["interval"][1] - row["interval"][0])
    assert naive["average_effect"]["interval"][0] > 2 * naive["average_effect"]["truth"]
    assert ours["gain_over_random"]["truth"] > 2 * naive["gain_over_random"]["truth"]
    rule, people, out = (str(tmp_path / name) for name in ("rule.ivr", "people.csv", "decisions.csv"))
    assert main(["apply", rule, people, "--id", "id", "--slots", "500", "--out", out]) == 0
    assert pl.read_csv(out)["decision"].sum() == 500
