"""The ways in which one run of a study differs from another, while the event stays the same."""

from enum import Flag, auto


class Change(Flag):
    """A set of differences between runs. Join them with `|`; `Change(0)` is the empty set."""

    #: The model is turned.
    ROTATION = auto()
    #: The model moves as a rigid body, or is seen from a moving frame.
    MOTION = auto()
    #: The ambient level is shifted, as on a warmer day.
    OFFSET = auto()
    #: The ambient level is multiplied, as in thinner air.
    SCALE = auto()
    #: The mesh is finer or coarser.
    MESH = auto()
    #: Output is written more or less often.
    RATE = auto()
    #: The mesh or the output is too coarse to follow the field, so finite differences are off.
    RESOLUTION = auto()
    #: The step's least or greatest value is another, as when the event is weaker or absent.
    EXTREMES = auto()

    LEVEL = OFFSET | SCALE
    FRAME = ROTATION | MOTION


NO_CHANGE = Change(0)
