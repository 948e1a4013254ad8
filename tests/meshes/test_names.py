"""Vectors, tensors and bookkeeping, by how solvers spell them."""

import pytest

from avatar.data import Field
from avatar.data.groups import find_displacement, find_groups


@pytest.mark.parametrize(
    ("names", "dimension"),
    [
        ("DISPLX DISPLY DISPLZ", 3),
        ("DisplacementX DisplacementY DisplacementZ", 3),
        ("x-displacement y-displacement", 2),
        ("disp_r disp_z", 2),
        ("disp_0 disp_1 disp_2", 3),
        ("displacement1 displacement2", 2),
        ("disp_x", 1),
        ("mesh_displacements_x mesh_displacements_y", 2),
        ("DMX DMY DMZ", 3),
    ],
)
def test_displacements(names, dimension):
    groups = find_groups(reversed(names.split()), dimension)
    assert groups[find_displacement(groups)].fields == names.split()


@pytest.mark.parametrize(
    "names",
    [
        [f"gr{n}" for n in range(25)],
        [f"stress_{component}_{point}" for component in range(1, 10) for point in range(1, 9)],
        ["density", "energy", "flux", "v1", "v2", "v3"],
    ],
)
def test_numbered_scalars_are_no_group(names):
    assert find_groups(names, 3) == {}


def test_bookkeeping_is_not_a_feature():
    for name in ["GlobalNodeId", "MaterialIDs", "NEWCOOR_X", "vtkGhostType", "gmsh:physical"]:
        assert not Field(name).is_feature
    for name in ["solid", "VOID", "fluid_density", "coordination", "time_to_failure", "humid"]:
        assert Field(name).is_feature
