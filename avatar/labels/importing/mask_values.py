"""What the pixels of a mask hold, and which level each value stands for."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np

from avatar.data import Dataset, Grid
from avatar.errors import AvatarError, advice, listing
from avatar.labels.levels import DONT_KNOW, UNPAINTED, Levels

_RGB = ("red", "green", "blue")
_COLOURS = 2**24
_GREY = 0x010101  # every grey is a multiple of this colour
_NO_INDEX = -1
_CLEAR = -np.inf  # the code of a transparent pixel, or a missing voxel
_PIXELS_AT_ONCE = 2**22
_MAX_VALUES = 4096  # far more than any palette, far fewer than a photograph


class Runs(NamedTuple):
    """`values[i]` holds from the site `starts[i]` up to the next start."""

    starts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Runs:
        starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
        return cls(starts, values[starts])

    def at(self, sites: np.ndarray) -> np.ndarray:
        return np.asarray(self.values[np.searchsorted(self.starts, sites, "right") - 1])


class Value(NamedTuple):
    """A grey value or palette index, a colour, or both."""

    number: float | None
    colour: str | None

    def __str__(self) -> str:
        if self.number is None:
            return str(self.colour)
        return f"{self.number:g} ({self.colour})" if self.colour else f"{self.number:g}"


def read_levels(
    mask: Dataset, pages: list[int], levels: Levels, mapping: Mapping[str, str]
) -> dict[int, Runs]:
    """The levels on some pages of a mask. The pages are judged together."""
    fields = _fields(mask)
    runs = {page: _codes(mask, page, fields) for page in pages}
    codes = np.unique(np.concatenate([run.values for run in runs.values()]))
    if len(codes) > _MAX_VALUES:
        raise AvatarError(
            f"{mask.path} holds {len(codes):,} different values, and a mask may hold "
            f"{_MAX_VALUES:,}; is it a photograph, or was it saved as JPEG?"
        )
    shown = codes[codes != _CLEAR].tolist()
    values = _colours(shown, levels) if len(fields) > 1 else [Value(code, None) for code in shown]
    clear = UNPAINTED if mask.format == "image" else DONT_KNOW
    meanings = [clear] * (len(codes) - len(shown)) + _meanings(mask, values, levels, mapping)
    table = np.array(meanings, np.int8)
    return {
        page: Runs(starts, table[np.searchsorted(codes, page_codes)])
        for page, (starts, page_codes) in runs.items()
    }


def _fields(mask: Dataset) -> list[str]:
    if "saliency" in mask.fields:
        return ["saliency"]
    if len(mask.fields) == 1 or list(mask.fields) in ([*_RGB], [*_RGB, "index"]):
        return list(mask.fields)
    raise AvatarError(
        f"{mask.path} has the fields {listing(mask.fields)}; a mask has one, or is in colour"
    )


def _codes(mask: Dataset, page: int, fields: list[str]) -> Runs:
    """One number per pixel: its value; or its colour, with any palette index above that."""
    grid = cast(Grid, mask.geometry(page))
    parts = []
    read = getattr(mask, "read_stored", mask.read_window)
    row = math.prod(grid.shape[1:])
    rows = grid.alignment * max(1, _PIXELS_AT_ONCE // (row * grid.alignment))
    for top in range(0, grid.shape[0], rows):
        window = grid.box((slice(top, top + rows), *(slice(0, n) for n in grid.shape[1:])), 0)
        codes, *others = (read(page, field, window).astype(float) for field in fields)
        if others:
            green, blue, *indices = others
            if max(np.nanmax(band, initial=0) for band in (codes, green, blue)) > 255:
                raise AvatarError(f"{mask.path}: a mask in colour must have 8 bits per band")
            index = np.nan_to_num(indices[0], nan=_NO_INDEX) if indices else _NO_INDEX
            codes = index * _COLOURS + codes * 2**16 + green * 2**8 + blue
        codes[np.isnan(codes)] = _CLEAR
        starts, values = Runs.of(codes)
        parts.append((starts + top * row, values))
    return Runs(*map(np.concatenate, zip(*parts, strict=True)))


def _colours(codes: list[float], levels: Levels) -> list[Value]:
    """A mask of greys has those as its numbers, even if saved in colour or with a palette."""
    pixels = [divmod(int(code), _COLOURS) for code in codes]
    plain = {_GREY * grey for grey in (*range(len(levels)), 255)}
    colours = {colour for _, colour in pixels}
    indices = {index for index, _ in pixels}
    grey = all(colour % _GREY == 0 for colour in colours)
    plain_palette = colours <= plain and (len(colours) > 1 or len(indices) == 1)

    def number(index: int, colour: int) -> int | None:
        if index != _NO_INDEX and not plain_palette:
            return index
        return colour // _GREY if grey or colour == 0 else None

    return [Value(number(index, colour), f"#{colour:06X}") for index, colour in pixels]


def _meanings(
    mask: Dataset, values: list[Value], levels: Levels, mapping: Mapping[str, str]
) -> list[int]:
    asked = {_key(text): levels.parse(level) for text, level in mapping.items()}
    usual: dict[float | None, int] = {n: n for n in (*range(len(levels)), DONT_KNOW)}
    exported = Value(255, levels.colour(DONT_KNOW).upper()) in values
    binary = {value.number for value in values} <= {0, 255} and not exported
    usual[255] = 1 if binary else DONT_KNOW
    by_colour = any(str(key).startswith("#") for key in asked)

    def meaning(value: Value) -> int | None:
        for key in (value.colour, value.number, "*"):
            if key in asked:
                return asked[key]
        # Palettes differ in order, so whoever goes by colour cannot mean an index as a level.
        if by_colour and value.colour and int(value.colour[1:], 16) % _GREY:
            return None
        return usual.get(value.number)

    meanings = [meaning(value) for value in values]
    if unknown := [value for value, level in zip(values, meanings, strict=True) if level is None]:
        example = str(unknown[-1]).split()[0]
        remedy = advice(
            python=f"mapping={{'{example}': '{levels[1]}', '*': '{levels[0]}'}}",
            command=f"--map '{example}={levels[1]}' --map '*={levels[0]}'",
        )
        raise AvatarError(
            f"{mask.path} holds the values {listing(values, 24)}, and no level is known for "
            f"{listing(unknown, 24)}. Give them {levels.noun}: {remedy}"
        )
    return cast(list[int], meanings)


def _key(text: str) -> float | str:
    """The left side of `--map`: `*`, a number, or a colour as #RRGGBB."""
    from PIL import ImageColor

    text = str(text).strip().lower()
    if text == "*":
        return text
    if re.fullmatch(r"-?\d{1,5}(\.\d*)?|-?\d{7,}", text):
        return float(text)
    spelt = re.sub(r"^(0x)?(?=[0-9a-f]{6}$)", "#", text)
    spelt = re.sub(r"^\(?([\d\s]+,[\d\s]+,[\d\s]+)\)?$", r"rgb(\1)", spelt)
    try:
        return "#{:02X}{:02X}{:02X}".format(*ImageColor.getrgb(spelt))
    except ValueError:
        raise AvatarError(
            f"cannot map {text!r}: a mask's value is a number, a colour such as #E2A929, or *"
        ) from None
