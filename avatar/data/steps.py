"""Step selections. Users count steps from 1; everything past this module counts from 0."""

import re
from collections.abc import Iterable
from numbers import Integral

from avatar.errors import AvatarError

Steps = str | int | Iterable[int] | None
_RANGE = re.compile(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?")


def select_steps(steps: Steps, count: int, source: object) -> list[int]:
    """Turn `all`, `odd`, `even`, `1-10,15,20-40:2` or step numbers into sorted indices."""
    if steps is None or isinstance(steps, str):
        ranges = _parse("all" if steps is None else steps, count)
    else:
        numbers = steps if isinstance(steps, Iterable) else [steps]
        ranges = [range(number, number + 1) for number in map(_whole, numbers)]
    for number in (end for span in ranges if span for end in (span[0], span[-1])):
        if not 1 <= number <= count:
            raise AvatarError(f"{source} has no step {number}; its steps are 1 to {count}")
    if not any(ranges):
        raise AvatarError(f"{source}: the steps {steps!r} select none of its {count} steps")
    return sorted({number - 1 for span in ranges for number in span})


def describe_steps(indices: Iterable[int]) -> str:
    """The text that `select_steps` turns back into these indices."""
    numbers, parts, start = sorted({index + 1 for index in indices}), [], 0
    while start < len(numbers):
        stop = start + 1
        stride = numbers[stop] - numbers[start] if stop < len(numbers) else 1
        while stop < len(numbers) and numbers[stop] - numbers[stop - 1] == stride:
            stop += 1
        if stop - start < (2 if stride == 1 else 4):
            parts.append(str(numbers[start]))
            start += 1
        else:
            parts.append(f"{numbers[start]}-{numbers[stop - 1]}" + f":{stride}" * (stride > 1))
            start = stop
    return ",".join(parts)


def _whole(number: object) -> int:
    if not isinstance(number, Integral):
        raise AvatarError(f"{number!r} is not a step number")
    return int(number)


def _parse(text: str, count: int) -> list[range]:
    named = {
        "all": range(1, count + 1),
        "odd": range(1, count + 1, 2),
        "even": range(2, count + 1, 2),
    }
    ranges = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*([-:])\s*", r"\1", text.lower()).strip(",; ")):
        if part in named:
            ranges.append(named[part])
        elif (match := _RANGE.fullmatch(part)) and int(match[1]) <= int(match[2] or match[1]):
            ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1)))
        else:
            raise AvatarError(
                f"{part!r} is not a step selection; write all, odd, even or 1-10,15,20-40:2"
            )
    return ranges
