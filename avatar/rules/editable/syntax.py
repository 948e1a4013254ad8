"""The lines of a rule file: settings such as `levels: low, high from 10`, and rules."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from avatar.errors import AvatarError, listing
from avatar.features import Term, parse
from avatar.features.operators import calls, operator_of
from avatar.features.terms import QUOTED
from avatar.labels import Levels
from avatar.rules.ruleset import MAX_RULES, UNREACHABLE

#: Starts the comment that holds what was learned along with the rules.
LEARNED = "# learned: "
AVERAGED = "averaged"
_SETTINGS = ("category", "levels", "classes", "element variables")
_NAME = r'"(?:[^"\\]|\\.)*"'
_NUMBER = r"[-+−–]?\s*\d+"
_SETTING = re.compile(rf"([^\W\d][\w ]*?)\s*:\s*((?:{_NAME}|[^#])*)(?:#.*)?")
_LEVEL = re.compile(rf"(?i)\s*({_NAME}|[^,]*?)(?:\s+from\s+({_NUMBER}))?\s*(?:,|$)")
_POINTS = re.compile(r"([-+−–]?)\s*([\d.,]+)\s*:")
_END_OF_CONDITION = re.compile(rf"{QUOTED}|(?P<end>->|→|#|$)")
_TARGET = re.compile(rf"(?:(?:->|→)\s*({_NAME}|[^#]*))?\s*(?:#.*)?")


@dataclass(frozen=True)
class RuleLine:
    """`+12: EQPS > 0.3 -> interesting`, of which only the condition is needed."""

    condition: Term
    points: int | None
    target: str | None
    #: The file and the line, for messages.
    place: str = field(compare=False)


@dataclass
class RuleFile:
    rules: list[RuleLine] = field(default_factory=list)
    levels: Levels = field(default_factory=Levels)
    #: Per level, the number after its `from`, if any.
    starts: list[int | None] = field(default_factory=list)
    #: Whether thresholds apply to element variables averaged to nodes, as learned ones do.
    averaged: bool = False
    category: str = field(default="", compare=False)
    learned: str = field(default="", compare=False)


def parse_file(text: str, source: object) -> RuleFile:
    parsed = RuleFile()
    given: set[str] = set()
    for number, line in enumerate(text.split("\n"), 1):
        place = f"{source}, line {number}"
        line = line.strip()
        with naming(place):
            if line.startswith(LEARNED):
                parsed.learned = line.removeprefix(LEARNED)
            elif setting := _SETTING.fullmatch(line):
                _set(parsed, setting[1].lower(), setting[2].strip(), given)
            elif line and not line.startswith("#"):
                if len(parsed.rules) == MAX_RULES:
                    raise AvatarError(f"there may be at most {MAX_RULES} rules")
                parsed.rules.append(_rule(line, place))
    return parsed


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Start any message with where its cause was typed."""
    try:
        yield
    except (AvatarError, ValueError) as error:
        raise AvatarError(f"{place}: {error}") from None


def name_text(name: str) -> str:
    """The name of a level or a category, in quotes if it could be misread without."""
    is_plain = re.fullmatch(r"\w([\w .'/+-]*\w)?", name) and " from " not in name.lower()
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _name(text: str) -> str:
    text = text.strip()
    if re.fullmatch(_NAME, text):
        return json.loads(text)
    return text[1:-1] if re.fullmatch("['‘“].*['’”]", text) else text


def _whole(text: str) -> int:
    number = int(re.sub("[−–]", "-", "".join(text.split())))
    if abs(number) > UNREACHABLE:
        raise AvatarError(f"{number} is too many points; the most is {UNREACHABLE}")
    return number


def _set(parsed: RuleFile, key: str, value: str, given: set[str]) -> None:
    if key not in _SETTINGS:
        raise AvatarError(
            f"{key!r} is not a setting ({listing(_SETTINGS)}); start a comment with #"
        )
    subject = "levels" if key == "classes" else key
    if subject in given:
        raise AvatarError(f"an earlier line has already set the {subject}")
    given.add(subject)
    if key == "category":
        parsed.category = _name(value)
    elif key == "element variables":
        if value.lower() != AVERAGED:
            raise AvatarError(f"write `element variables: {AVERAGED}`, or leave the line out")
        parsed.averaged = True
    else:
        entries = [entry for entry in _LEVEL.findall(value) if entry[0]]
        if odd := [name for name, _ in entries if re.fullmatch(r'(?i)[^"]* from\b.*', name)]:
            raise AvatarError(f"in {odd[0]!r}, `from` must be followed by a whole number")
        parsed.levels = Levels(tuple(_name(name) for name, _ in entries), key == "levels")
        parsed.starts = [_whole(start) if start else None for _, start in entries]
        _check_starts(parsed)


def _check_starts(parsed: RuleFile) -> None:
    starts = [start for start in parsed.starts if start is not None]
    if parsed.levels.ordered and parsed.starts[0] is not None:
        raise AvatarError("the lowest level comes first, and has no `from`")
    if parsed.levels.ordered and starts != sorted(starts):
        raise AvatarError("a level cannot start from fewer points than the one before it")


def _rule(line: str, place: str) -> RuleLine:
    points = None
    if prefix := _POINTS.match(line):
        if not prefix[1] or not prefix[2].isdigit():
            raise AvatarError("points are a whole number with a sign, as in +10: EQPS > 0.3")
        points = _whole(prefix[1] + prefix[2])
        line = line[prefix.end() :]
    end = next(m.start() for m in _END_OF_CONDITION.finditer(line) if m["end"] is not None)
    condition = parse(line[:end].strip())
    for call in calls([condition]):
        operator_of(call)
    for part in condition.operands("and"):
        if not part.is_test:
            raise AvatarError(f"{part} is not a condition; compare it, as in {part} > 0")
    target = _TARGET.fullmatch(line[end:])
    if not target or target[1] == "":
        raise AvatarError("a level's name must follow ->")
    return RuleLine(condition, points, target[1] and _name(target[1]), place)
