"""Relations: the planted ones are found, in any units, and noise has none."""

import numpy as np
import pytest

import avatar
from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from tests.mining.planting import PLANES, run, smooth, table, three_planes


def found_in(data, **options):
    return avatar.relations(data, **options)["relations"]


def solved_for(relation, name):
    """The coefficients, with the constant under 1, whichever side was made the target."""
    factors = {relation["target"]: -1, **relation["coefficients"], 1: relation["constant"]}
    return {key: -factor / factors[name] for key, factor in factors.items() if key != name}


@pytest.mark.parametrize(("seed", "noise", "spare"), [(0, 0, 0), (1, 0.005, 3), (2, 0.015, 0)])
def test_three_planes_are_found_among_noise_with_the_largest_first(seed, noise, spare):
    found = found_in(table(**three_planes(seed, noise, spare)))
    assert len(found) == 3
    for relation, (rows, along_x, along_y, constant) in zip(found, PLANES, strict=True):
        expected = {"x": along_x, "y": along_y, 1: constant}
        assert solved_for(relation, "z") == pytest.approx(expected, abs=noise + 1e-9)
        assert 0.95 * rows <= relation["sites"] <= rows + 3054 * 8 * noise
        assert relation["tolerance"] == pytest.approx(2.5 * noise, rel=0.35, abs=1e-5)
        assert relation["rule"] is None


def test_units_change_only_the_numbers():
    columns = three_planes()
    plain = found_in(table(**columns))
    x, y, z = columns.values()
    other = found_in(table(x=1e-9 * x, y=101325 - 1e-3 * y, z=1e12 * z + 3e13))
    assert [r["sites"] for r in other] == pytest.approx([r["sites"] for r in plain], abs=3)
    for ours, theirs in zip(plain, other, strict=True):
        assert theirs["coefficients"]["x"] == pytest.approx(1e21 * ours["coefficients"]["x"], 0.01)
        assert theirs["coefficients"]["y"] == pytest.approx(-1e15 * ours["coefficients"]["y"], 0.01)


@pytest.mark.parametrize("rows", [3, 30, 300, 3000])
def test_noise_piles_and_constants_have_no_relation(rows):
    rng = np.random.default_rng(rows)
    at_rest = rng.random(rows) < 0.6
    columns = {
        "even": rng.random(rows),
        "bell": rng.normal(size=rows).round(1),
        "tailed": np.where(at_rest, 0, rng.lognormal(size=rows)),
        "wild": np.where(at_rest, 0, rng.standard_cauchy(rows)),
        "count": rng.poisson(4, rows),
        "constant": np.full(rows, 7.0),
        "lost": np.full(rows, np.nan),
    }
    assert not found_in(table(**columns))


@pytest.mark.parametrize("length", [3, 12])
def test_smooth_fields_and_curves_have_no_relation(length):
    rng = np.random.default_rng(length)
    a, b, c = (smooth(rng, 12, 32, length, length / 2) for _ in range(3))
    assert not found_in(run(a=a, b=b, c=c, bent=np.sin(2 * a)))


def test_a_definition_is_no_relation_but_a_law_of_one_field_is():
    rng = np.random.default_rng(0)
    data = run(a=smooth(rng, 8, 24), b=smooth(rng, 8, 24))
    assert not found_in(data, expressions=["a + b", "mean(b, 1) + contrast(b, 1)"])
    cooling = run(T=rng.normal(size=24**2) * 0.8 ** np.arange(8)[:, None])
    (law,) = found_in(cooling, expressions="change(T)")
    assert solved_for(law, "change(T)")["T"] == pytest.approx(-0.25, rel=1e-4)


def test_a_law_in_part_of_a_run_has_its_place_steps_rule_and_expressions():
    rng = np.random.default_rng(0)
    strain, other, heat = (smooth(rng, 12, 40) for _ in range(3))
    left = np.tile(np.linspace(0, 1, 40), 40) < 0.4
    holds = left & (np.arange(12) >= 6)[:, None]
    stress = np.where(
        holds, 2e9 * strain - 1e9 * heat + rng.normal(0, 2e7, holds.shape), 2e9 * other
    )
    data = run(strain=strain, heat=heat, stress=stress)
    (law,) = found_in(data)
    assert law["target"] == "stress"
    assert law["coefficients"] == pytest.approx({"strain": 2e9, "heat": -1e9}, rel=0.005)
    assert law["steps"] == "7-12"
    assert law["support"] == pytest.approx(holds.mean(), abs=0.02)
    steps = [avatar.step(data, number) for number in range(1, 13)]
    assert np.array_equal([step.values(law["rule"]) > 0 for step in steps], holds)
    assert sum(step.values(law["condition"]).sum() for step in steps) == pytest.approx(
        law["sites"], abs=2
    )
    assert steps[8].values(law["residual"])[left].std() == pytest.approx(2e7, rel=0.1)
    assert [r["support"] for r in found_in(data, steps="7-")] == pytest.approx([0.4], abs=0.02)


def test_the_gas_law_is_found_as_a_power_law_or_by_an_expression_on_a_grid():
    rng = np.random.default_rng(0)
    rho, heat = rng.uniform(0.3, 2, 900), rng.uniform(200, 900, 900)
    image = ArrayDataset(Grid((30, 30)), {"rho": rho, "T": heat, "p": 287 * rho * heat})
    (law,) = found_in(image)
    expected = {"log(rho)": 1, "log(T)": 1, 1: np.log(287)}
    assert solved_for(law, "log(p)") == pytest.approx(expected)
    law = found_in(image, expressions="rho * T")[0]
    assert (law["target"], law["coefficients"]) == ("p", pytest.approx({"rho * T": 287}))


def test_a_sum_of_many_is_found():
    fractions = np.random.default_rng(0).dirichlet(np.ones(7), 500).T
    (law,) = found_in(table(**dict(zip("abcdefg", fractions, strict=True))))
    assert solved_for(law, "a") == pytest.approx(dict.fromkeys("bcdefg", -1) | {1: 1})


def test_real_solvers_obey_elasticity_and_the_gas_law(shared):
    solid = found_in(
        shared / "exodus/nimble_sphere_plate_impact.e", exclude=["*force*", "*_gradient"]
    )
    sides = [{law["target"], *law["coefficients"]} for law in solid]
    assert {"mises(stress)", "strain(displacement)"} in sides
    gas = found_in(shared / "study/bump.e", exclude=["*_*", "rho?", "Mach", "enthalpy"])
    (law,) = (law for law in gas if len(law["coefficients"]) == 2 and "log" in law["target"])
    expected = {"log(rho)": 1, "log(temperature)": 1, 1: np.log(287)}
    assert solved_for(law, "log(p)") == pytest.approx(expected, rel=1e-3)
