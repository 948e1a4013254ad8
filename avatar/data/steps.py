"""Step selections. Users count steps from 1; everything past this module counts from 0."""

import re
from collections.abc import Iterable
from numbers import Integral

from avatar.errors import AvatarError

#: Text such as `odd`, `last`, `21-` or `1-10,15,20-40:2`; one number or several; or `None` for all.
Steps = str | int | Iterable[int] | None
_RANGE = re.compile(
    r"(?P<first>\d{1,18})(?:(?P<dash>-)(?P<last>\d{1,18})?(?::(?P<stride>[1-9]\d{0,17}))?)?",
    re.ASCII,
)
_SHORTEST_STRIDED = 4  # fewer steps than this read better as a list than as 1-5:2


def select_steps(steps: Steps, count: int, source: object) -> list[int]:
    """The sorted indices of a selection among the `count` steps of `source`."""
    ranges = [span for span in step_ranges(steps, count) if span]
    if not ranges:
        raise AvatarError(f"{source}: the steps {steps!r} select none of its {count} steps")
    for span in ranges:
        for number in (span[0], span[-1]):
            if not 1 <= number <= count:
                raise AvatarError(f"{source} has no step {number}; its steps are 1 to {count}")
    return sorted({number - 1 for span in ranges for number in span})


def step_index(step: int, count: int, source: object) -> int:
    """The index of one step, given by its number."""
    indices = select_steps(step, count, source)
    if len(indices) > 1:
        raise AvatarError(f"{source}: {step!r} selects several steps; give one")
    return indices[0]


def step_ranges(steps: Steps, count: int) -> list[range]:
    """The step numbers of a selection, which may lie outside 1 to `count`."""
    if steps is None:
        return [range(1, count + 1)]
    if isinstance(steps, str):
        text = re.sub(r"\s*([-:])\s*", r"\1", steps.lower().replace("–", "-")).strip(",; ")
        return [_parse_range(part, count) for part in re.split(r"[,;\s]+", text)]
    numbers = steps if isinstance(steps, Iterable) else [steps]
    return [range(number, number + 1) for number in map(_whole, numbers)]


def describe_steps(indices: Iterable[int]) -> str:
    """The text that `select_steps` turns back into these indices."""
    numbers = sorted({index + 1 for index in indices})
    parts = []
    start = 0
    while start < len(numbers):
        stop = start + 1
        stride = numbers[stop] - numbers[start] if stop < len(numbers) else 1
        while stop < len(numbers) and numbers[stop] - numbers[stop - 1] == stride:
            stop += 1
        span = f"{numbers[start]}-{numbers[stop - 1]}"
        if stride == 1 and stop - start > 1:
            parts.append(span)
        elif stop - start >= _SHORTEST_STRIDED:
            parts.append(f"{span}:{stride}")
        else:
            parts.append(str(numbers[start]))
            stop = start + 1
        start = stop
    return ",".join(parts)


def _whole(number: object) -> int:
    if not isinstance(number, Integral):
        raise AvatarError(f"{number!r} is not a step number")
    return int(number)


def _parse_range(text: str, count: int) -> range:
    named = {
        "all": range(1, count + 1),
        "odd": range(1, count + 1, 2),
        "even": range(2, count + 1, 2),
    }
    if text in named:
        return named[text]
    if match := _RANGE.fullmatch(text.replace("last", str(count))):
        first = int(match["first"])
        open_end = max(first, count) if match["dash"] else first
        last = int(match["last"] or open_end)
        if first <= last:
            return range(first, last + 1, int(match["stride"] or 1))
    raise AvatarError(
        f"{text!r} is not a step selection; write all, odd, even, last, 21- or 1-10,15,20-40:2"
    )
