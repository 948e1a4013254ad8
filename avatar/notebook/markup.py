"""Pieces of HTML. Whatever is not `Markup` is escaped, so users' text stays text."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real

from markupsafe import Markup

from avatar.errors import counted

#: In CSS pixels.
PICTURE_WIDTH = 640
#: A longer table would bury the cells below it.
_MOST_ROWS = 40
# These classes keep Jupyter from typesetting what lies between two dollar signs.
_FRAME = Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>')
_WARNING = Markup('<p style="border-left: 4px solid #e69f00; padding-left: 0.6em">{}</p>')


def page(title: str, *parts: Markup) -> str:
    heading = Markup("<p><b>{}</b></p>").format(title) if title else Markup()
    return str(_FRAME.format(Markup().join([heading, *parts])))


def paragraphs(*texts: str) -> Markup:
    return Markup().join(Markup("<p>{}</p>").format(text) for text in texts if text)


def warnings(texts: Iterable[str]) -> Markup:
    return Markup().join(map(_WARNING.format, texts))


def folded(title: str, content: Markup) -> Markup:
    if not content:
        return content
    return Markup("<details><summary>{}</summary>{}</details>").format(title, content)


def picture(png: bytes, description: str) -> Markup:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    tag = Markup('<img alt="{}" width="{}" style="max-width: 100%" src="{}">')
    return tag.format(description, PICTURE_WIDTH, source)


def table(rows: Sequence[Mapping[str, object]]) -> Markup:
    """Of rows with the same keys. A column that is empty throughout is left out."""
    if not rows:
        return Markup()
    names = [name for name in rows[0] if any(row.get(name) not in (None, "") for row in rows)]
    return grid(names, [[row.get(name) for name in names] for row in rows])


def grid(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Markup:
    """Numbers align right, and text left."""
    sides = [
        "right" if any(_is_number(row[column]) for row in rows) else "left"
        for column in range(len(headings))
    ]

    def line(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup('<{0} style="text-align: {1}">{2}</{0}>')
        filled = map(cell.format, [tag] * len(sides), sides, map(_text, cells), strict=True)
        return Markup("<tr>{}</tr>").format(Markup().join(filled))

    body = Markup().join(line("td", row) for row in rows[:_MOST_ROWS])
    whole = Markup(
        '<div style="overflow-x: auto"><table style="margin-left: 0; table-layout: auto">'
        "<thead>{}</thead><tbody>{}</tbody></table></div>"
    ).format(line("th", headings), body)
    rest = len(rows) - _MOST_ROWS
    return whole + paragraphs(f"and {counted(rest, 'more row')}") if rest > 0 else whole


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.4g}"
    return str(value)
