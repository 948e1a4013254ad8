"""Pages that are one file each, in a common style.

A page's template extends `base.html`. It may add style sheets with `source(name)`, and names its
script, a module in static/, as `entry`.
"""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from avatar.plugin import counted
from avatar.plugin.results import percent

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'(?<=from ")\./(\w+\.js)(?=";)')


def render(template: str, path: Path, context: Mapping[str, Any]) -> None:
    _environment().get_template(template).stream(context).dump(str(path), "utf-8", "replace")


def fill(template: str, context: Mapping[str, Any]) -> str:
    """A page from the text of a template that is kept elsewhere."""
    return _environment().from_string(template).render(context)


def _source(name: str) -> str:
    return (_FOLDER / "static" / name).read_text("utf-8")


def _import_map(entry: str) -> dict[str, dict[str, str]]:
    """A module and all that it imports as data URLs, since a page on disk may not load files."""
    urls: dict[str, str] = {}
    waiting = {entry}
    while waiting:
        name = min(waiting)
        code = _source(name)
        # A data URL has no folder, so "./dom.js" must become the bare name that the map resolves.
        bare = _IMPORT.sub(r"\1", code) + f"//# sourceURL={name}"
        urls[name] = f"data:text/javascript;base64,{b64encode(bare.encode()).decode()}"
        waiting = waiting.union(_IMPORT.findall(code)).difference(urls)
    return {"imports": urls}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"source": lambda name: Markup(_source(name)), "import_map": _import_map}
    environment.filters |= {"counted": counted, "commas": "{:,}".format, "percent": percent}
    return environment
