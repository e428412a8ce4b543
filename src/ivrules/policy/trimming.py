"""A policy without what it never reads, so that a rule neither stores nor asks for it."""

from dataclasses import replace

import numpy as np

from ivrules.allocation.tree import Node
from ivrules.learners.features import Basis
from ivrules.policy.policy import Policy


def trimmed(policy: Policy) -> Policy:
    """The same decisions, from the covariates that the rule reads, its cost, and those in `left_out`."""
    models, basis = policy.models.values(), policy.basis
    if any(model.estimators for model in models):  # users' own learners read everything
        return policy
    columns = sorted({i for model in models for i in model.columns})
    binned = {j for model in models for j in model.binned}
    named = {*policy.problem.cost_columns, *(name for region in policy.left_out for name in region.names)}
    read = binned | {basis.columns[i].covariate for i in columns}
    read |= {j for j, covariate in enumerate(policy.covariates) if covariate.name in named}
    if policy.tree is not None:
        read |= {question.covariate for path, _ in policy.tree.leaves() for question, _ in path}
    position = {j: new for new, j in enumerate(sorted(read))}
    column_position = {i: new for new, i in enumerate(columns)}
    return replace(
        policy,
        covariates=tuple(policy.covariates[j] for j in position),
        basis=Basis(
            tuple(basis.levels[j] for j in position),
            tuple(basis.edges[j] if j in binned else np.empty(0) for j in position),
            tuple(replace(basis.columns[i], covariate=position[basis.columns[i].covariate]) for i in columns),
        ),
        models={name: model.renumbered(position, column_position) for name, model in policy.models.items()},
        tree=policy.tree and _renumbered(policy.tree, position),
    )


def _renumbered(node: Node, position: dict[int, int]) -> Node:
    return replace(
        node,
        question=node.question and replace(node.question, covariate=position[node.question.covariate]),
        branches=tuple(_renumbered(branch, position) for branch in node.branches),
    )
