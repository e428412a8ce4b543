"""The findings, the verdict and the page, for every kind of rule."""

import base64
import json
import re
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import ivrules
from ivrules.report import gather, plots
from ivrules.report.page import as_html
from ivrules.report.text import as_json, as_text
from ivrules.report.units import Units
from ivrules.report.verdict import judge
from ivrules.results.canvas import as_svg

AWKWARD = "<script>$\\frac{$ & 年"


@pytest.fixture(scope="module")
def data():
    """Treatment adds 2·x + 0.5 to y, and makes illness less likely where x > 0."""
    rng, n = np.random.default_rng(0), 2500
    x, z, hidden = rng.normal(size=n), rng.random(n) < 0.5, rng.random(n) < 0.5
    a = rng.random(n) < 0.02 + 0.1 * hidden + 0.85 * z
    columns = {
        "x": x,
        "price": rng.uniform(1, 3, n),
        AWKWARD: rng.choice(["</svg>", "$a$"], n),
        "z": z,
        "dead": np.arange(n) % 2,
        "a": a,
        "y": a * (2 * x + 0.5) + hidden + rng.normal(size=n),
        "ill": rng.random(n) < 0.6 + 0.1 * hidden + a * np.where(x > 0, -0.55, 0.2),
    }
    return pl.DataFrame(columns)


def fitted(data, **options):
    usual = {"outcome": "y", "treatment": "a", "instrument": "z", "covariates": ["x", "price", AWKWARD]}
    return ivrules.fit(data, **usual | options, repeats=1, folds=3, learners=["linear"], n_jobs=1)


@pytest.fixture(scope="module")
def study(data):
    return fitted(data)


@pytest.fixture(scope="module")
def illness(data):
    return fitted(data, outcome="ill", higher_is_better=False)


@pytest.fixture(scope="module")
def found(study):
    return gather(study.treatment_rule(0.3))


@pytest.fixture(scope="module")
def page(found):
    return as_html(found)


def words(found):
    return " ".join(as_text(found).split())


def test_json_holds_the_rules_own_numbers(found, study):
    results = json.loads(as_json(found))
    for versus in ("random", "nobody", "everyone", "current"):
        gain, stored = study.treatment_rule(0.3).gain(versus), results["gains"][versus]
        assert (stored["estimate"], stored["std_error"]) == (gain.estimate, gain.std_error)
        assert (tuple(stored["interval"]), stored["lower_bound"]) == (gain.interval, gain.lower_bound)
    assert results["gains"]["random"]["estimate"] == pytest.approx(2 * 0.3477, abs=0.15)  # 2·φ(z₀.₃)
    assert results["verdict"]["finding"] == "better"
    assert set(results["unavailable"]) == {"effect_bounds", "gain_bounds"}


def test_the_lotterys_part_agrees_with_a_fixed_chance(found, study):
    direct = found.gains["current"].estimate - study.treatment_rule(0.3).gain(0.3).estimate
    assert found.lottery_over_current == pytest.approx(direct, abs=0.01)
    assert "treating fewer people" in words(found)


@pytest.mark.parametrize(
    ("interval", "p_value", "finding", "phrase"),
    [
        ((0.1, 0.9), 0.001, "better", "Targeting beats a lottery"),
        ((0.1, 0.9), 0.04, "tentative", "does not confirm"),
        ((-0.1, 0.9), 0.001, "no_evidence", "though it does over all budgets"),
        ((-0.1, 0.9), 0.3, "no_evidence", "There is no evidence that targeting beats a lottery."),
        ((-0.9, -0.1), 0.9, "worse", "did worse"),
    ],
)
def test_the_verdict_follows_both_the_interval_and_the_test(found, interval, p_value, finding, phrase):
    gains = found.gains | {"random": replace(found.gains["random"], interval=interval)}
    verdict = judge(replace(found, gains=gains, curve=replace(found.curve, p_value=p_value)))
    assert verdict.finding == finding
    assert phrase in verdict.headline


def test_a_contradicted_instrument_overrides_a_good_gain(found):
    verdict = judge(replace(found, diagnostics=replace(found.diagnostics, inequality_p_value=1e-5)))
    assert verdict.finding == "invalid"
    assert verdict.headline.startswith("Do not act")


def test_the_page_is_self_contained_and_keeps_names_as_text(page):
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.index("Targeting beats a lottery") < page.index("<h2>")
    images = [base64.b64decode(image) for image in re.findall(r'base64,([^"]*)', page)]
    assert len(images) == 8
    assert AWKWARD in {text for image in images for text in ElementTree.fromstring(image).itertext()}
    assert not any(b"dc:date" in image for image in images)


def test_the_settings_reproduce_the_gain(found, page, data):
    names = {"ivrules": ivrules, "data": data}
    exec(unescape(re.search(r"<pre>(.*)</pre>", page, re.DOTALL)[1]), names)
    assert names["rule"].gain().estimate == found.gains["random"].estimate


def test_figures_draw_the_results_numbers_and_the_same_bytes(found):
    line = found.curve.plot().axes[0].lines[0]
    assert tuple(line.get_ydata()) == found.curve.estimates
    tips = found.tipping_points.plot().axes[0].lines[3].get_xdata()
    assert tips[0] == found.tipping_points.worst_direct_effect.erases_gain
    assert as_svg(plots.plot_drivers(found.drivers)) == as_svg(plots.plot_drivers(found.drivers))


def test_a_binary_outcome_that_is_better_lower(illness):
    found = gather(illness.treatment_rule(0.4))
    gain, effect = found.gains["random"].estimate, found.average_effect.estimate
    assert gain > 0 > effect
    assert f"lowers ill by {100 * gain:.1f} percentage points" in words(found)
    assert f"everyone {100 * effect:.1f}" in words(found)
    point = Units.of(found).tipping_points(found.tipping_points).worst_direct_effect
    assert point.adjusted(np.array([point.erases_lower_bound]))[1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("criterion", "opening"),
    [
        ("worst_case", "Assuming only a valid instrument, this rule beats treating nobody"),
        ("minimax_regret", "Assuming only a valid instrument, this rule beats treating nobody"),
        ("compliers", "Among people who follow the instrument, targeting beats a lottery"),
    ],
)
def test_each_criterion_leads_with_what_it_maximises(illness, criterion, opening):
    assert judge(gather(illness.treatment_rule(0.3, criterion=criterion))).headline.startswith(opening)


@pytest.mark.parametrize(
    ("ask", "phrase"),
    [
        (lambda study: study.treatment_rule(0), "The budget is 0, so the rule treats nobody"),
        (lambda study: study.treatment_rule(), "no budget"),
        (lambda study: study.treatment_rule(0.9), "leaves budget unspent"),
        (lambda study: study.treatment_rule(0.5, cost="price"), "mean price per person"),
        (lambda study: study.treatment_rule(0.3, max_depth=1), "chance of being chosen x > "),
        (lambda study: study.encouragement_rule(0.3), "30% end up treated"),
    ],
)
def test_kinds_of_rule(study, ask, phrase):
    assert phrase in words(gather(ask(study)))


def test_no_covariates(data, tmp_path):
    fitted(data, covariates=[]).treatment_rule(0.3).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "it is itself a lottery" in page
    assert "Everyone has the same chance of being chosen: 30%" in page


def test_no_instrument(data):
    text = words(gather(fitted(data, instrument=None).treatment_rule(0.3)))
    assert "wrong if anything unmeasured" in text
    assert "omplier" not in text


def test_a_dead_instrument_leaves_the_gain_of_encouraging(data):
    found = gather(fitted(data, instrument="dead").encouragement_rule(0.3, counts="encouraged"))
    results = json.loads(as_json(found))
    assert results["average_effect"] is None
    assert results["complier_effect"]["interval"] == [None, None]
    assert abs(found.gains["random"].estimate) <= 3 * found.gains["random"].std_error
    assert "too weak for the effect among everyone" in as_html(found)


def test_a_bad_level_is_refused(study):
    with pytest.raises(ivrules.IVRulesError, match="95"):
        gather(study.treatment_rule(0.3), level=95)


@pytest.mark.parametrize(
    ("low", "p_value", "borderline"),
    [(0.3, 1e-5, True), (-0.3, 0.5, True), (2, 0.02, True), (2, 1e-5, False), (-1, 0.5, False)],
)
def test_a_verdict_near_its_edge_says_so(found, low, p_value, borderline):
    gain = found.gains["random"]
    gains = found.gains | {
        "random": replace(gain, interval=(low * gain.std_error, (low + 3.9) * gain.std_error))
    }
    verdict = judge(replace(found, gains=gains, curve=replace(found.curve, p_value=p_value)))
    assert verdict.borderline == borderline == verdict.details[0].startswith("This verdict is borderline")


def test_the_verdict_says_who_is_chosen_and_what_each_arm_did(found, study, data):
    chosen = data["x"].filter(study.treatment_rule(0.3).predict(data) == 1).mean()
    assert f"chooses mainly by high x (a mean of {chosen:.2f} among the chosen" in words(found)
    assert "The rule chooses people with x > " in words(gather(study.treatment_rule(0.9, max_depth=1)))
    assert f"{100 * data['a'].filter(~data['z']).mean():.3g}% were treated without encouragement" in words(
        found
    )
    assert "today" not in words(found)
