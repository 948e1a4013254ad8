"""Labels that version 0.1 wrote land on the same places, though the data is now read otherwise."""

import json

import numpy as np
import pytest

import avatar
from tests.meshes.former_cases import CASES, STORED


@pytest.mark.parametrize("name", CASES)
def test_labels_keep_their_places(tmp_path, name):
    write, chosen, _, steps = CASES[name]
    run = avatar.open(write(tmp_path))
    path = tmp_path / "labels.jsonl"
    path.write_text("".join(f"{line}\n" for line in json.loads(STORED.read_text())[name]))
    labels = avatar.Labels(run, path)
    assert labels.steps
    for step in range(run.step_count):
        expected = chosen(run, step) & (step in steps)
        assert np.array_equal(labels.painted(step) == 1, expected), step


def test_labels_open_beside_a_file_that_is_being_written(tmp_path):
    (tmp_path / "flow_3.vtu").write_text("<VTKFile")
    test_labels_keep_their_places(tmp_path, "numbered")
