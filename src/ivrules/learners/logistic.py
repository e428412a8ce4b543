"""Refit the linear learners with a logit link, keeping the terms and priors that least squares chose."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from ivrules.learners.task import Task
from ivrules.learners.terms import Terms

CLOSE_ENOUGH = 0.2  # the largest gradient at which to stop, in standard errors


def refit_logistic(task: Task, terms: Terms, gram: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Coefficients of the shape of `variance`, (learners, models, columns).

    The least-squares system is nearly the Hessian, so after whitening by it a few steps suffice.
    """
    sample = task.subsample
    used = np.flatnonzero(variance.any(axis=(0, 1)))
    blocks = sample.folds.blocks()
    design = np.concatenate([terms.design(sample.features.take(rows))[used] for _, rows in blocks], axis=1)
    weight = sample.trains * sample.weight
    share = sample.weight.sum() / task.weight.sum()
    half = 0.5 / np.maximum(sample.trains.sum(axis=1), 1)
    mean = np.clip(task.means, half, 1 - half)
    slope, intercept = (mean * (1 - mean))[:, None], logit(mean)[:, None].astype(np.float32)

    # coefficients = whitener @ x, with a penalty of slope * coefficients**2 / (2 * variance)
    root = np.sqrt(variance[:, :, used])
    system = share * gram[:, used[:, None], used] * root[..., :, None] * root[..., None, :] + np.eye(
        len(used)
    )
    inverse = np.linalg.inv(np.linalg.cholesky(system * slope[..., None])).swapaxes(-1, -2)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        standard = (inverse @ x.reshape(*root.shape, 1))[..., 0]
        flat = (standard * root).reshape(-1, len(used)).astype(np.float32)
        index = np.clip((flat @ design).reshape(*root.shape[:2], -1) + intercept, -30, 30)
        odds = np.exp(index)
        value = ((np.log1p(odds) - sample.target * index) * weight).sum(dtype=float)
        residual = ((odds / (1 + odds) - sample.target) * weight).reshape(len(flat), -1)
        gradient = (residual @ design.T).reshape(root.shape) * root + slope * standard
        return value + (slope * standard**2).sum() / 2, (gradient[..., None, :] @ inverse).ravel()

    options = {"gtol": CLOSE_ENOUGH, "maxiter": 40, "maxcor": 5}
    best = minimize(loss, np.zeros(root.size), jac=True, method="L-BFGS-B", options=options).x
    coefficients = np.zeros_like(variance)
    coefficients[:, :, used] = (inverse @ best.reshape(*root.shape, 1))[..., 0] * root
    coefficients[:, :, :1] += intercept
    return coefficients
