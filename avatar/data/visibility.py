"""How VTK's formats mark the points and cells that hold no data of their own."""

#: A byte of flags on each point or cell.
GHOSTS = "vtkGhostType"
#: Another piece owns this point or cell.
DUPLICATE = 1
HIDDEN_POINT = 2
#: Hidden, or covered by finer cells.
HIDDEN_CELL = 32 | 8
#: Zero where resampling found nothing.
VALID_POINTS = "vtkValidPointMask"


def is_flag(field: str) -> bool:
    return field.removeprefix("element_") in (GHOSTS, VALID_POINTS)
