"""What the benchmarks share."""

import platform
from importlib.metadata import version
from pathlib import Path

import joblib

import ivrules
from ivrules.results.display import cell
from ivrules.simulation.design import ROLES

CACHE = Path(__file__).parent / ".cache"


def fit(sample, **options):
    covariates = [name for name in sample.columns if name not in ROLES]
    return ivrules.fit(sample, **{role: role for role in ROLES}, covariates=covariates, **options)


def markdown(rows):
    lines = [
        list(rows[0]),
        ["---"] * len(rows[0]),
        *([cell(value) for value in row.values()] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def setting():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("ivrules", "numpy", "lightgbm"))
    return (
        f"{joblib.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}"
    )
