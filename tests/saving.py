"""One small study, and the ways in which people save a table."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

import ivrules
from ivrules.tables.roles import Roles
from ivrules.tables.sample import read_sample

SITES = {1: "North", 2: "South", 3: "East Bank", 4: "Orléans"}
ROLES = {"outcome": "y", "treatment": "a", "instrument": "z", "covariates": ["age", "inc", "site", "mar"]}


def trial(n=400, seed=0):
    """The effect rises with age, and differs by site and by marriage."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"id": [f"P{i:03}" for i in range(n)], "age": rng.integers(18, 66, n)})
    data["inc"] = rng.lognormal(8, 0.5, n).round(2)
    data["site"], data["mar"], data["z"] = rng.integers(1, 5, n), *rng.integers(0, 2, (2, n))
    data["a"] = 1 * (rng.random(n) < 0.1 + 0.8 * data.z)
    effect = (data.age - 30) / 10 + 2 * (data.site == 2) + 2 * data.mar
    return data.assign(y=(data.a * effect + rng.normal(size=n)).round(3))


def fit(data, **options):
    quick = {"repeats": 1, "folds": 3, "n_jobs": 1, "learners": ["linear"]}
    return ivrules.fit(data, **ROLES | quick | options)


def sample(data, **options):
    """What `fit` would estimate from."""
    given = ROLES | options
    return read_sample(data, Roles(**given, decide_on=given["covariates"]), 3)


def save(data, path, labels=None, **options):
    """In the format of the path's extension. `labels` are value labels by column."""
    suffix = path.suffix
    if suffix in (".dta", ".sav"):
        write = pyreadstat.write_dta if suffix == ".dta" else pyreadstat.write_sav
        write(data, str(path), variable_value_labels=labels, **options)
    elif suffix == ".xpt":
        pyreadstat.write_xport(data, str(path), **options)
    elif suffix == ".parquet":
        data.to_parquet(path)
    elif suffix == ".rds":
        import rdata

        rdata.write_rds(
            path, data.astype(dict.fromkeys(data.select_dtypes(exclude=["number", bool]), object))
        )
    elif suffix == ".xlsx":
        save_sheets(path, people=[list(data), *data.astype(object).where(data.notna(), None).values.tolist()])
    elif suffix in (".gz", ".zip"):
        inner = save(data, path.with_suffix(""), labels, **options)
        if suffix == ".gz":
            path.write_bytes(gzip.compress(inner.read_bytes()))
        else:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(inner, f"export/{inner.name}")
                archive.writestr(f"__MACOSX/._{inner.name}", "")
    else:
        data.to_csv(path, **{"index": False} | options)
    return path


def save_sheets(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path
