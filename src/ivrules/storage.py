"""The rule file: one JSON document with a version and a checksum. Reading it runs nothing in it."""

import hashlib
import json
import os
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.estimation.knapsack import Cut
from ivrules.estimation.problems import Problem
from ivrules.estimation.strength import Guard
from ivrules.estimation.tree import Node, Question
from ivrules.learners.features import Basis, Column
from ivrules.learners.model import Model, Trees
from ivrules.policy import Policy
from ivrules.tables.covariates import Covariate
from ivrules.tables.output import atomic_path

FORMAT, VERSION = "ivrules rule", 1
MOST_BYTES = 200_000_000


def _checksum(rule: Any) -> str:
    return hashlib.sha256(json.dumps(rule, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def save(policy: Policy, path: str | os.PathLike[str]) -> None:
    for model in policy.models.values():
        for _, estimator in model.estimators:
            raise IVRulesError(
                f"This rule ranks people with your {type(estimator).__name__}, which could be stored only "
                "as a pickle, and a pickle runs code when it is loaded. Fit again with built-in learners "
                "for the 'effect' regression (yours can serve the others), or save a tree with max_depth."
            )
    rule = asdict(replace(policy, models={}, tree=None))
    rule["basis"]["edges"] = [edges.tolist() for edges in policy.basis.edges]
    rule["models"] = {name: _model_json(model) for name, model in policy.models.items()}
    rule["tree"] = policy.tree and _node_json(policy.tree)
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(rule), "rule": rule}
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="ascii")


def load(path: str | os.PathLike[str]) -> Policy:
    again = "Copy it again from its source, or fit and save the rule again."
    try:
        file = Path(path).expanduser()
        if file.stat().st_size > MOST_BYTES:
            raise IVRulesError(
                f"{path} is over {MOST_BYTES:,} bytes, far more than any rule. Check the path."
            )
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise IVRulesError(f"Could not read the rule {path}: {error.strerror}. Check the path.") from error
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise IVRulesError(f"{path} is damaged, or is not a rule file. {again}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise IVRulesError(
            f"{path} is not a rule file. Give a file that rule.save or `ivrules fit --out` wrote."
        )
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise IVRulesError(
            f"{path} has format version {version}, newer than this ivrules reads ({VERSION}). Upgrade "
            "ivrules."
        )
    if version != VERSION or document.get("sha256") != _checksum(document.get("rule")):
        raise IVRulesError(f"{path} is damaged: its checksum or version does not match its contents. {again}")
    try:
        return _policy(document["rule"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise IVRulesError(
            f"{path} is damaged: it does not hold a whole rule ({error!r}). {again}"
        ) from error


def _model_json(model: Model) -> dict[str, Any]:
    return {
        "intercept": model.intercept,
        "slopes": list(model.slopes.items()),
        "tables": [(j, table.tolist()) for j, table in model.tables.items()],
        "products": [(*pair, slope) for pair, slope in model.products.items()],
        "grids": [(*pair, grid.tolist()) for pair, grid in model.grids.items()],
        "trees": [(weight, trees.covariates, trees.text) for weight, trees in model.trees],
    }


def _model(stored: dict[str, Any]) -> Model:
    return Model(
        stored["intercept"],
        dict(stored["slopes"]),
        {j: np.array(table, float) for j, table in stored["tables"]},
        {(i, j): slope for i, j, slope in stored["products"]},
        {(j, k): np.array(grid, float) for j, k, grid in stored["grids"]},
        tuple((weight, Trees(tuple(covariates), text)) for weight, covariates, text in stored["trees"]),
    )


def _node_json(node: Node) -> dict[str, Any]:
    question = node.question and asdict(node.question) | {"threshold": repr(float(node.question.threshold))}
    return vars(node) | {"question": question, "branches": [_node_json(branch) for branch in node.branches]}


def _node(stored: dict[str, Any]) -> Node:
    asked = stored["question"]
    question = asked and Question(
        asked["covariate"], float(asked["threshold"]), asked["missing"], tuple(asked["levels"])
    )
    return Node(
        stored["benefit"], stored["cost"], stored["share"], question, tuple(map(_node, stored["branches"]))
    )


def _policy(rule: dict[str, Any]) -> Policy:
    basis = rule["basis"]
    built: dict[str, Any] = {
        "problem": Problem(**rule["problem"]),
        "covariates": tuple(
            Covariate(**each | {"levels": tuple(each["levels"])}) for each in rule["covariates"]
        ),
        "basis": Basis(
            tuple(basis["levels"]),
            tuple(np.array(edges, float) for edges in basis["edges"]),
            tuple(Column(**column) for column in basis["columns"]),
        ),
        "models": {name: _model(model) for name, model in rule["models"].items()},
        "tree": rule["tree"] and _node(rule["tree"]),
        "guard": Guard(**rule["guard"]),
        "cut": Cut(**rule["cut"]),
    }
    return Policy(**{field.name: (rule | built | {"left_out": ()})[field.name] for field in fields(Policy)})
