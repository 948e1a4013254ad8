"""Python takes the options as the command does."""

import pytest

import avatar
from tests.core.studies import in_memory, moving


def test_names_may_be_separated_by_commas():
    data = in_memory(T=moving(), a=moving(), b=moving(), c=moving(0.5))
    labels = avatar.label(data, where="T > 0.5", level=1, labels=avatar.Labels(data))
    mine = avatar.train(data, labels, exclude="T, mean(b, 1),a")
    assert mine.options["exclude"] == ["T", "mean(b, 1)", "a"]
    assert "b" in mine.recipe.fields and not {"T", "a"} & set(mine.recipe.fields)
    assert avatar.relations(data, exclude="a,b")["relations"] == []


@pytest.mark.parametrize(
    ("mapping", "names"),
    [
        ({"worn": "bad", "Cracked": "bad"}, {"fine", "bad"}),
        (
            {"fine": "low", "worn": "interesting", "cracked": "very interesting"},
            {"low", "interesting", "very interesting"},
        ),
    ],
)
def test_a_class_column_is_mapped_before_its_classes_are_named(tmp_path, mapping, names):
    rows = [f"{load},{['fine', 'worn', 'cracked'][load // 20]}" for load in range(60)]
    (tmp_path / "parts.csv").write_text("\n".join(["load,state", *rows]))
    mine = avatar.train(tmp_path / "parts.csv", class_field="state", mapping=mapping)
    assert set(mine.levels.names) == names
