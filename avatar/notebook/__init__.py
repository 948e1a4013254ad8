"""Datasets, avatars, evaluations and results as tables and pictures. See `avatar.display`."""

from html import escape


def to_html(shown: object) -> str:
    return f"<pre>{escape(repr(shown))}</pre>"
