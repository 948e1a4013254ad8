"""Lists of names as users type them."""

from collections.abc import Iterable


def name_list(given: str | Iterable[str]) -> list[str]:
    """Text is split at its commas, except within brackets. A list is taken as it is.

    Examples
    --------
    >>> name_list("gap, mean(EQPS, 1)")
    ['gap', 'mean(EQPS, 1)']
    """
    if not isinstance(given, str):
        return list(given)
    parts: list[str] = []
    for piece in given.split(","):
        if parts and parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return [part.strip() for part in parts if part.strip()]
