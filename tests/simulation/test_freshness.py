"""A small run of the freshness benchmark holds the planner to its margins."""

import pytest

from tests.bench.freshness import compare, make_pages


@pytest.mark.parametrize(
    ("mix", "budgets", "most"),
    [
        ("steady", (30, 48), {"Nutch": 0.5, "Uniform": 0.85, "Optimum": 1.25}),
        ("shifting", (24, 40), {"Nutch": 0.5, "Uniform": 0.95, "Optimum": 1.45}),
    ],
)
def test_fetches_needed_for_the_freshness_of_nutchs_rule(mix, budgets, most):
    _, curves, needs = compare(make_pages(200, 1, mix), budgets)
    for rival, share in most.items():
        assert needs["Orbweave"] <= share * needs[rival], needs
    assert needs["Optimum"] < needs["Orbweave"]
    assert [run.fetches for run in curves["Orbweave"]] == pytest.approx(budgets, rel=0.05)
