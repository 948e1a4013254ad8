"""Rules as text: written out, edited, or typed from nothing; and the avatar file's versions."""

import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import avatar
from avatar.cli import main
from avatar.data import Geometry
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.features import Evaluator, Recipe, parse
from avatar.labels import Levels
from avatar.rules import Condition, Model, Rule, RuleSet
from avatar.rules.editable import rules_text
from tests.conftest import ROOT
from tests.core.studies import moving, write_run
from tests.core.test_elements_and_numbers import Bar

VALUES = np.random.default_rng(0).choice([-1, 0, 0.1, 0.3, 1, 2, np.nan], (2, 300))
TABLE = ArrayDataset(Geometry(300), {"a": VALUES[0], "b #2": VALUES[1]})


def levels_of(model, data, step=0):
    columns = Evaluator(data, model.recipe).columns(step)
    return model.ruleset.predict(columns, data.geometry(step).size).levels


def typed(folder, text):
    (folder / "rules.txt").write_text(text)
    return avatar.load(folder / "rules.txt")


def without_provenance(text):
    return text[: text.index("# learned")]


def test_unedited_rules_are_the_same_avatar(trained, tmp_path):
    resaved = "\ufeff# mine\n" + rules_text(trained).replace("\n", "  \r\n")
    assert typed(tmp_path, resaved).to_json() == trained.to_json()


def test_an_edit_drops_the_score_and_nothing_else(trained, crush, tmp_path):
    edited = typed(tmp_path, rules_text(trained) + "+0: VELZ > 1\n")
    assert edited.edited and edited.held_out is None and "F1" not in str(edited)
    assert edited.backgrounds == trained.backgrounds
    assert np.array_equal(levels_of(edited, crush, 30), levels_of(trained, crush, 30))
    assert avatar.load(edited.save(tmp_path / "edited.json")).to_json() == edited.to_json()


bounds = st.sampled_from([-1.0, 0.0, 0.1, 0.3, 0.5, float(np.float32(0.3)), 1.23456789])
conditions = st.builds(
    Condition, st.integers(0, 3), st.just(-np.inf) | bounds, st.just(np.inf) | bounds, st.booleans()
).filter(lambda c: (c.above < c.at_most) != c.missing or np.isinf([c.above, c.at_most]).sum() == 1)
rules = st.builds(
    Rule,
    st.lists(conditions, min_size=1, max_size=3, unique_by=lambda each: each.feature).map(tuple),
    st.integers(-9, 9),
    st.integers(0, 2),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(rules=st.lists(rules, min_size=1, max_size=4), ordered=st.booleans())
def test_the_text_alone_means_what_the_rules_do(tmp_path, rules, ordered):
    recipe = Recipe.of(map(parse, ["a", "`b #2`", "a - 1", "a > 0 or `b #2` > 1"]), TABLE)
    levels = Levels(("none, at all", "far from 3", 'a "b" -> #c'), ordered)
    ruleset = RuleSet(tuple(rules), (-2, 4) if ordered else (0, 3, -1), ordered)
    model = Model("ann", "a # b", levels, recipe, ruleset, [(0, 1)] * 4)
    again = typed(tmp_path, without_provenance(rules_text(model)))
    assert (again.levels, again.category) == (levels, "a # b")
    assert np.array_equal(levels_of(again, TABLE), levels_of(model, TABLE))


@pytest.mark.parametrize(
    "condition",
    [
        "load > 8",
        "load >= 50",
        "load < 2",
        "2 < load <= 3",
        "status == 0",
        "block == 'lid' or x ≥ 4",
        "load > 8.99999999999",
        "0 < disp_x and NOT time < 0.2",
    ],
)
def test_a_typed_rule_holds_where_its_expression_does(tmp_path, condition):
    (expected,) = Evaluator(Bar(), [parse(condition)]).columns(1)
    model = typed(tmp_path, condition)
    assert expected.any() and np.array_equal(levels_of(model, Bar(), 1), expected)
    for text in (rules_text(model), without_provenance(rules_text(model))):
        assert np.array_equal(levels_of(typed(tmp_path, text), Bar(), 1), expected)


@pytest.mark.parametrize("setting", ["levels", "Classes"])
def test_of_rules_without_points_the_last_level_wins(tmp_path, setting):
    lines = ["a > 0 -> warm", "a >= 0.3 -> warm", "a > 0.2 -> Warm", "`b #2` >= 1 -> 'hot'  # so"]
    model = typed(tmp_path, "\n".join([f"{setting}: cold, warm, hot", *lines]))
    expected = np.where(VALUES[1] >= 1, 2, VALUES[0] > 0)
    assert np.array_equal(levels_of(model, TABLE), expected)
    assert "a >= 0.3" in str(model)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a > 0,5", "comma"),
        ("a > 5 and a < 1", "at once"),
        ("a = 1", "cannot read"),
        ("a", "not a condition"),
        ("frob(a) > 1", "frob"),
        ("mean(a) > 1", "takes 2"),
        ("c > 1", "no field c"),
        ("a > 1 -> scary", "unknown level"),
        ("a > 1 -> low", "cannot make"),
        ("1: a > 1", "sign"),
        ("level: a, b", "not a setting"),
        ("levels: a, b from 2.5", "whole number"),
        ("levels: a, b from 5, c from 2", "fewer points"),
        ("a > 2\n+5: a > 1", "give this rule some"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, line, message):
    with pytest.raises(AvatarError, match=f"rules.txt, line 3: .*{message}"):
        levels_of(typed(tmp_path, f"# mine\n\n{line}\n"), TABLE)


def test_the_command_writes_rules_but_loses_no_edit(avatar_file, tmp_path):
    def write(*more):
        return CliRunner().invoke(main, ["rules", str(avatar_file), "-o", str(path), *more])

    path = tmp_path / "rules.txt"
    assert write().exit_code == 0 and write().exit_code == 0
    path.write_text(edited := path.read_text() + "+5: VELZ > 0\n")
    assert "--force" in write().output and path.read_text() == edited
    assert write("--force").exit_code == 0 and not avatar.load(path).edited


@pytest.mark.parametrize(
    "condition", ["a > 0 and b > 0", "a > 0 and T >= 0 and b != 0", "a > 0 and (b > 0 or b < -1)"]
)
def test_a_typed_rule_needs_one_element_to_pass_all_its_tests(tmp_path, condition):
    a, b = np.zeros((2, 6, 144))
    a[:, [0, 50]] = 1
    b[:, [1, 50]] = 1
    data = write_run(tmp_path / "a.e", {"a": a, "b": b}, T=moving())
    labels = avatar.label(data, where=condition, level=1, labels=tmp_path / "a.jsonl")
    model = typed(tmp_path, condition)
    result = model.apply(data)
    assert np.flatnonzero(result.levels(1)).tolist() == [54, 55, 67, 68]  # the 51st element
    assert model.evaluate(data, labels)["salient"]["f1"] == 1
    assert result.annotation.model.rules == result.annotation.searcher().model.rules


def test_the_weighted_counts_of_a_version_1_file_are_not_called_labelled(trained):
    old = Model.from_json(trained.to_json() | {"version": 1})
    for model in (old, Model.from_json(old.to_json())):
        assert [rule.support for rule in model.rules] == [rule.support for rule in trained.rules]
        assert not re.search(r"\d labelled", str(model) + rules_text(model))


def test_a_test_in_a_version_1_file_is_still_judged_at_the_nodes():
    recipe = Recipe.of([parse("load > 5.5")], Bar())
    ruleset = RuleSet((Rule((Condition(0, 0.5),), 10),), (5, 50))
    stored = Model("ann", "bar", Levels(), recipe, ruleset, [(0, 1)]).to_json()
    assert levels_of(Model.from_json(stored), Bar(), 1).tolist() == [0, 1, 1, 1, 1]
    assert levels_of(Model.from_json(stored | {"version": 1}), Bar(), 1).tolist() == [0, 0, 1, 0, 0]


def test_any_damage_gets_a_message(trained, crush, tmp_path):
    def places(node):
        for key in node if isinstance(node, dict) else range(min(len(node), 2)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    text = json.dumps(replace(trained, committee=trained.committee[:1]).to_json())
    rng = random.Random(0)
    refused = 0
    for _ in range(400):
        stored = json.loads(text)
        node, key = rng.choice(list(places(stored)))
        node[key] = rng.choice([None, "x", -1, 1e99, float("nan"), [], {}, [[]], True])
        (tmp_path / "a.json").write_text(json.dumps(stored))
        try:
            model = avatar.load(tmp_path / "a.json")
            assert str(model) and rules_text(model) and model.recipe.bind(crush)
        except AvatarError:
            refused += 1
    assert refused > 100


def test_the_manuals_rule_files_find_the_folds(crush, tmp_path):
    files = re.findall(r"```text\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.S)
    found = [set(levels_of(typed(tmp_path, text), crush, 40)) for text in files]
    assert found == [{0, 1}, {0, 1, 2}, {0, 1, 2}]


def test_a_typed_threshold_sees_a_faint_signal(tmp_path):
    data = ArrayDataset(Geometry(3), {"p": 101325 + np.array([-1e-3, 0, 1e-3])})
    assert levels_of(typed(tmp_path, "p > 101325"), data).tolist() == [0, 0, 1]
