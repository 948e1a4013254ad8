"""Exports and scores call low only what the user has judged."""

import numpy as np
import pytest

import avatar
from tests.core.studies import moving, read_nodal, typed, write_run


def test_what_a_hand_left_unpainted_is_unknown(tmp_path, caplog):
    labels = avatar.Labels(avatar.open(write_run(tmp_path / "a.e", T=moving())))
    labels.paint([0, 1], [0], 1, tool="brush")
    labels.review(1)
    labels.paint(2, [0], 1)

    def exported(**choices):
        (path,) = avatar.export(labels.dataset, tmp_path / "out", labels, "exodus", **choices)
        return read_nodal(path)[:4, :2].tolist()

    assert exported(complete=True) == [[1, 0], [1, 0], [1, 0], [-1, -1]] and not caplog.text
    assert exported() == [[1, -1], [1, 0], [1, 0], [-1, -1]]
    assert "step 1 is painted in part" in caplog.text
    avatar.export(labels.dataset, tmp_path / "out", labels, "flat")
    steps = np.loadtxt(tmp_path / "out/a.data", delimiter=",", usecols=0)
    assert np.bincount(steps.astype(int)).tolist() == [0, 1, 169, 169]


@pytest.mark.parametrize("level", ["low", "unknown"])
def test_a_condition_for_what_is_not_salient_says_nothing_of_the_rest(tmp_path, level):
    labels = avatar.Labels(avatar.open(write_run(tmp_path / "a.e", T=moving())))
    avatar.label(labels.dataset, where="x < 0.1", level=level, labels=labels)
    assert len(labels.steps) == 6 and not labels.reviewed


def test_the_tables_f1_is_not_measured_against_a_few_dabs(tmp_path):
    labels = avatar.Labels(avatar.open(write_run(tmp_path / "a.e", T=moving())))
    labels.paint(0, [moving()[0].argmax()], 1, tool="brush")

    def f1():
        result = typed("T > 0.5", tmp_path).apply(labels.dataset, labels=labels)
        return avatar.table(result)[0]["f1"]

    assert f1() is None
    labels.paint(1, moving()[1] > 0.5, 1, tool="brush")
    labels.review(1)
    assert f1() == 1


def test_nor_against_a_list_of_examples_of_both_kinds(tmp_path):
    data = write_run(tmp_path / "a.e", T=moving())
    picks = tmp_path / "picks.csv"
    picks.write_text(f"step,node,level\n1,{moving()[0].argmax() + 1},1\n1,1,0\n")
    assert avatar.table(typed("T > 0.5", tmp_path).apply(data, labels=picks))[0]["f1"] is None
