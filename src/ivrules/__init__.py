"""Whom to treat or encourage under a budget, learned from confounded data with an instrument."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ivrules.errors import IVRulesError, IVRulesWarning

if TYPE_CHECKING:
    from ivrules.fitting import fit
    from ivrules.given import GivenRule
    from ivrules.rule import Rule, load
    from ivrules.simulation.design import Design
    from ivrules.simulation.run import simulate
    from ivrules.study import Study

__all__ = [
    "Design",
    "GivenRule",
    "IVRulesError",
    "IVRulesWarning",
    "Rule",
    "Study",
    "fit",
    "load",
    "simulate",
]

# Imported on first use, so that `ivrules --help` starts no numerical library.
_HOMES = {
    "fit": "fitting",
    "load": "rule",
    "Rule": "rule",
    "GivenRule": "given",
    "Study": "study",
    "Design": "simulation.design",
    "simulate": "simulation.run",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("ivrules")
    if name not in _HOMES:
        raise AttributeError(f"module 'ivrules' has no attribute {name!r}")
    return getattr(import_module(f"ivrules.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
