"""The files of one run, found by name: `x.e-s002.16.03` is piece 3 of 16 of its second mesh."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from avatar.plugin import AvatarError, listing

_MEMBER = re.compile(
    r"(?P<base>.+?)(?P<series>-s\.?(?P<stage>\d{2,6}))?(\.(?P<count>[1-9]\d{0,5})\.(?P<rank>\d+))?",
    re.S,
)


@dataclass(frozen=True)
class Member:
    """`count` is the number of pieces in its stage, and 0 for a file that is not split."""

    path: Path
    base: str
    series: str = ""
    stage: int = 1
    count: int = 0
    rank: int = 0

    @classmethod
    def of(cls, path: Path) -> "Member":
        parts = _MEMBER.fullmatch(path.name)
        assert parts
        count, rank = int(parts["count"] or 0), int(parts["rank"] or 0)
        if rank >= max(count, 1) or not Path(parts["base"]).suffix[1:2].isalpha():
            return cls(path, path.name)
        return cls(
            path, parts["base"], parts["series"] or "", int(parts["stage"] or 1), count, rank
        )

    @property
    def stem(self) -> str:
        return Path(self.base).stem

    def sibling(self, series: str, rank: int) -> str:
        """The name that another member would have, padded with zeros like this one."""
        width = len(self.path.suffix) - 1
        return self.base + series + (f".{self.count}.{rank:0{width}}" if self.count else "")


def find_stages(named: Member) -> list[list[Path]]:
    """The pieces of each mesh in turn. A joined file and its pieces are separate runs."""
    found: dict[tuple[int, str], dict[int, dict[int, Member]]] = defaultdict(dict)
    others = (path for path in named.path.parent.iterdir() if path.name.startswith(named.base))
    for member in (*map(Member.of, sorted(others)), named):
        if member.base == named.base and bool(member.count) == bool(named.count):
            splits = found[member.stage if member.series else -1, member.series]
            splits.setdefault(member.count, {})[member.rank] = member
    # A restart may have run on another number of processors.
    stages = [splits.get(named.count) or splits[max(splits)] for _, splits in sorted(found.items())]
    firsts = [next(iter(pieces.values())) for pieces in stages]
    missing = _missing_stages(firsts) + [
        first.sibling(first.series, rank)
        for first, pieces in zip(firsts, stages, strict=True)
        for rank in range(first.count)
        if rank not in pieces
    ]
    if missing:
        raise AvatarError(
            f"{named.path} is part of a run that is missing {listing(missing)}; "
            "to open one file alone, give it a plain name"
        )
    return [[pieces[rank].path for rank in sorted(pieces)] for pieces in stages]


def _missing_stages(firsts: list[Member]) -> list[str]:
    last, present = firsts[-1], {member.stage for member in firsts}
    prefix = last.series.rstrip("0123456789")
    width = len(last.series) - len(prefix)
    return [
        last.sibling(f"{prefix}{stage:0{width}}" if stage > 1 else "", 0)
        for stage in range(1, last.stage)
        if stage not in present
    ]
