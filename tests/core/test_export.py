"""An export calls low only what the user has judged."""

import numpy as np

import avatar
from tests.core.studies import moving, read_nodal, write_run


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
