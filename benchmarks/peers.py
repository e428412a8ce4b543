"""The peers, each as a function from a sample and fresh people to a ranking of those people."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
from common import CACHE

from ivrules.simulation.design import ROLES

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
GRF = """
args <- commandArgs(TRUE); train <- as.matrix(read.csv(args[1])); fresh <- as.matrix(read.csv(args[2]))
forest <- grf::instrumental_forest(train[, -(1:3)], train[, 3], train[, 2], train[, 1],
                                   seed = as.integer(args[4]), num.threads = 1)
write(predict(forest, fresh, num.threads = 1)$predictions, args[3], ncolumns = 1)
"""


def matrices(sample, fresh):
    """Instrument, treatment, outcome, then both sets of covariates with text as indicators."""
    both = pl.concat([sample.drop(ROLES), fresh])
    text = [name for name, kind in both.schema.items() if kind == pl.String]
    x = (both.to_dummies(text) if text else both).to_numpy().astype(float)
    return *(sample[role].to_numpy() for role in ROLES), x[: len(sample)], x[len(sample) :]


def boosters(seed, threads):
    from lightgbm import LGBMClassifier, LGBMRegressor

    settings = {"n_estimators": 100, "num_leaves": 8, "verbose": -1, "n_jobs": threads, "random_state": seed}
    return LGBMRegressor(**settings), LGBMClassifier(**settings)


def fit_doubleml(z, a, y, x, seed=0, threads=1, folds_at_once=None):
    import doubleml

    regressor, classifier = boosters(seed, threads)
    np.random.seed(seed)
    data = doubleml.DoubleMLData.from_arrays(x, y, a, z)
    subgroups = {"always_takers": bool(a[z == 0].any()), "never_takers": not a[z == 1].all()}
    model = doubleml.DoubleMLIIVM(data, regressor, classifier, classifier, n_folds=5, subgroups=subgroups)
    return model.fit(n_jobs_cv=folds_at_once)


def doubleml_ranking(z, a, y, x, fresh, seed):
    """The complier effect's score, projected linearly on the covariates."""
    model = fit_doubleml(z, a, y, x, seed)
    numerator, denominator = model.psi_elements["psi_b"].ravel(), -model.psi_elements["psi_a"].ravel()
    effect = model.coef[0]
    score = effect + (numerator - effect * denominator) / denominator.mean()
    coefficients = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), score, rcond=None)[0]
    return coefficients[0] + fresh @ coefficients[1:]


def fit_driv(kind, z, a, y, x, seed=0, threads=1):
    from econml.iv import dr
    from sklearn.linear_model import LassoCV

    regressor, classifier = boosters(seed, threads)
    model = getattr(dr, kind)(
        model_y_xw=regressor,
        model_t_xw=classifier,
        model_z_xw=classifier,
        model_tz_xw=LassoCV(cv=3),
        discrete_instrument=True,
        discrete_treatment=True,
        cov_clip=0.03,
        cv=5,
        random_state=seed,
        **({"n_jobs": threads} if kind == "ForestDRIV" else {}),
    )
    return model.fit(y, a, Z=z, X=x)


def grf_ranking(z, a, y, x, fresh, seed):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("train.csv", "fresh.csv", "ranking.txt")]
        pl.DataFrame(np.column_stack([z, a, y, x])).write_csv(paths[0])
        pl.DataFrame(fresh).write_csv(paths[1])
        subprocess.run([RSCRIPT, "-", *paths, str(seed)], input=GRF, text=True, check=True)
        return np.loadtxt(paths[2])


def driv_ranking(kind):
    return lambda z, a, y, x, fresh, seed: fit_driv(kind, z, a, y, x, seed).effect(fresh)


RANKINGS = {
    "DoubleML": doubleml_ranking,
    "LinearDRIV": driv_ranking("LinearDRIV"),
    "ForestDRIV": driv_ranking("ForestDRIV"),
    "grf": grf_ranking,
}


def versions():
    """The version of each peer that can run here."""
    found = {
        "DoubleML": version("doubleml"),
        "LinearDRIV": version("econml"),
        "ForestDRIV": version("econml"),
    }
    ask = [RSCRIPT, "-e", 'cat(format(packageVersion("grf")))']
    if RSCRIPT and (answer := subprocess.run(ask, capture_output=True, text=True)).returncode == 0:
        return {**found, "grf": answer.stdout}
    print("Skipping grf: install R with grf (conda-forge's r-grf), or set RSCRIPT to its Rscript.")
    return found


def ranking(peer, peer_version, design, seed, sample, fresh):
    """A peer's ranking, cached by design, seed, version and the data themselves."""
    arrays = matrices(sample, fresh)
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:10]
    path = CACHE / f"{peer}-{peer_version}-{design}-{seed}-{digest}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        with warnings.catch_warnings(action="ignore"):
            np.save(path, RANKINGS[peer](*arrays, seed))
    return np.load(path)
