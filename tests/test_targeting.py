"""After targeting, the estimating equations are solved."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from worlds import fit, world

from ivrules.inference import targeting


@pytest.fixture(scope="module", params=[0.2, 0.0], ids=["two-sided", "one-sided"])
def fitted(request):
    data = world(3000, without=request.param)
    return fit(data.assign(w=np.exp(0.3 * data.x3)), weights="w")


def test_a_treatment_rule_follows_the_slides_steps(fitted):
    allocation = fitted.treatment_rule(0.3).origin.learned.allocations[0]
    records, fits = allocation.held_out.split.records, allocation.held_out.split.nuisances
    z, weight, contrast = records.instrument, records.weight, allocation.chance[:, 0] - 0.3

    def h(arm):
        return contrast / ((arm + fits.instrument_probability - 1) * fits.compliance)

    def uptake(arm, step):
        return expit(logit(fits.uptake(arm)) + step * h(arm) * fits.effect)

    first = np.polyfit(
        np.r_[h(z), -h(z)], np.r_[(r := records.outcome - fits.outcome(z)), -r], 1, w=np.tile(weight**0.5, 2)
    )[0]
    second = brentq(
        lambda e: weight @ (h(z) * fits.effect * (records.treatment - uptake(z, e))), -1, 1, xtol=1e-14
    )
    expected = (fits.encouragement_effect + first * (h(1) - h(0))) / (uptake(1, second) - uptake(0, second))
    result = targeting.target_treatment(records, fits, contrast)
    assert result.benefit == pytest.approx(expected, abs=1e-6)
    assert result.unsolved == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("counts", ["treated", "encouraged_and_treated"])
def test_an_encouragement_rule_solves_its_equations(fitted, counts):
    allocation = fitted.encouragement_rule(0.3, counts=counts).origin.learned.allocations[0]
    spending, split = allocation.held_out.spending, allocation.held_out.split
    assert split.records.mean(spending.under(allocation.chance)) == pytest.approx(0.3, abs=1e-9)
    result = targeting.target_encouragement(split.records, split.nuisances, allocation.chance[:, 0] - 0.5)
    assert result.unsolved == pytest.approx(0, abs=1e-12)


def test_current_practice_is_fluctuated_until_its_term_vanishes(fitted):
    records, fits = fitted.fitted.splits[0].records, fitted.fitted.splits[0].nuisances
    practice = targeting.target_reference(
        records.weight, records.treatment, fits.treatment_probability, fits.effect
    )
    assert abs(records.mean(fits.effect * (records.treatment - fits.treatment_probability))) > 1e-5
    assert records.mean(fits.effect * (records.treatment - practice)) == pytest.approx(0, abs=1e-8)


def test_nothing_to_fit_changes_nothing(fitted):
    split = fitted.fitted.splits[0]
    result = targeting.target_treatment(split.records, split.nuisances, np.zeros(len(split.rows)))
    assert result.benefit == pytest.approx(split.nuisances.effect)


@pytest.mark.parametrize("versus", ["random", "nobody", "everyone", "current"])
def test_tmle_and_one_step_agree_to_second_order(fitted, versus):
    for rule in (fitted.treatment_rule(0.3), fitted.encouragement_rule(0.4)):
        targeted, one_step = rule.gain(versus), rule.gain(versus, estimator="one_step")
        assert 0 < abs(targeted.estimate - one_step.estimate) < 0.15 * targeted.std_error
