"""Checking the numbers in terms, which may come from a user's expression or another's avatar."""

from avatar.errors import AvatarError

MAX_SIZE = 256


def size(value: float) -> float:
    if not 0.25 <= value <= MAX_SIZE:
        raise AvatarError(f"a filter's size must be 0.25 to {MAX_SIZE} pixels, not {value:g}")
    return value


def whole(value: float, least: int = -MAX_SIZE, most: int = MAX_SIZE) -> int:
    if not least <= value <= most or value != int(value):
        raise AvatarError(f"a filter needs a whole number from {least} to {most}, not {value:g}")
    return int(value)


def side(value: float) -> int:
    """The side of a window that is centred on a pixel."""
    if whole(value, 3) % 2 == 0:
        raise AvatarError(f"a filter's window must have an odd side, not {value:g}")
    return int(value)
