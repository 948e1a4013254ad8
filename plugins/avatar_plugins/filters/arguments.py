"""Checking the numbers in terms, which may come from a user's expression or another's avatar."""

from avatar.plugin import AvatarError

MAX_SIZE = 256
DIRECTIONS = {0.0: (0, 1), 45.0: (-1, 1), 90.0: (-1, 0), 135.0: (-1, -1)}


def size(value: float) -> float:
    if not 0.25 <= value <= MAX_SIZE:
        raise AvatarError(f"a filter's size must be 0.25 to {MAX_SIZE} pixels, not {value:g}")
    return value


def whole(value: float, least: int = -MAX_SIZE, most: int = MAX_SIZE) -> int:
    if not least <= value <= most or value != int(value):
        raise AvatarError(f"a filter needs a whole number from {least} to {most}, not {value:g}")
    return int(value)


def odd(value: float, unit: int = 1) -> int:
    """The side of a centred window: 3, 5, 7… times `unit`."""
    if whole(value, 3 * unit) % (2 * unit) != unit:
        raise AvatarError(
            f"this filter's window must be {3 * unit}, {5 * unit}, {7 * unit}… pixels wide, "
            f"not {value:g}"
        )
    return int(value)


def direction(degrees: float) -> tuple[int, int]:
    """One step (down, across) at an angle that runs anticlockwise from the x axis."""
    if degrees not in DIRECTIONS:
        raise AvatarError(f"this filter's angle must be 0, 45, 90 or 135, not {degrees:g}")
    return DIRECTIONS[degrees]
