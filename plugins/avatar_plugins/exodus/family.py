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
    def of(cls, path: Path) -> Member:
        parts = _MEMBER.fullmatch(path.name)
        assert parts
        count = int(parts["count"] or 0)
        rank = int(parts["rank"] or 0)
        if rank >= max(count, 1):
            return cls(path, path.name)
        stage = int(parts["stage"] or 1)
        return cls(path, parts["base"], parts["series"] or "", stage, count, rank)

    @classmethod
    def named(cls, path: Path) -> Member:
        """The file that a user names.

        A solver may be given any base name. But without a suffix such as `.e`, numbers may mean
        something else, so they count only if they are padded as IOSS does and have company.
        """
        member = cls.of(path)
        is_padded = not member.count or len(path.suffix) - 1 == len(str(member.count))
        if member.has_suffix or (is_padded and len(member.relatives()) > 1):
            return member
        return cls(path, path.name)

    @property
    def has_suffix(self) -> bool:
        return Path(self.base).suffix[1:2].isalpha()

    @property
    def stem(self) -> str:
        return Path(self.base).stem if self.has_suffix else self.base

    def relatives(self) -> list[Member]:
        """The files of its run. A joined file and its pieces are separate runs."""
        alike = (path for path in self.path.parent.iterdir() if path.name.startswith(self.base))
        return [
            member
            for member in map(Member.of, sorted(alike))
            if member.base == self.base and bool(member.count) == bool(self.count)
        ]

    def sibling(self, series: str, rank: int) -> str:
        """The name that another member would have, padded with zeros like this one."""
        width = len(self.path.suffix) - 1
        return self.base + series + (f".{self.count}.{rank:0{width}}" if self.count else "")


def find_stages(named: Member) -> list[list[Path]]:
    """The pieces of each mesh in turn."""
    found: dict[tuple[int, str], dict[int, dict[int, Member]]] = defaultdict(dict)
    for member in (*named.relatives(), named):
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
    last = firsts[-1]
    present = {member.stage for member in firsts}
    prefix = last.series.rstrip("0123456789")
    width = len(last.series) - len(prefix)
    return [
        last.sibling(f"{prefix}{stage:0{width}}" if stage > 1 else "", 0)
        for stage in range(1, last.stage)
        if stage not in present
    ]
