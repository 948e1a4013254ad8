"""All that the page may ask for. Its steps count from 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from avatar.viewer.model import painting
from avatar.viewer.model.workbench import Workbench


@dataclass(frozen=True)
class Command:
    """A text that `run` returns is shown to the user."""

    run: Callable[..., Any]
    #: Whether it writes what follows from the picture, which must then show what is on disk.
    needs_fresh_data: bool = False
    redraws: bool = True


def commands(bench: Workbench) -> dict[str, Command]:
    """By name, for the document that is in view now."""
    session = bench.session
    document = session.document
    inspector = bench.inspector
    review = bench.review

    def stroke(*gesture: Any) -> str:
        return painting.stroke(document, session.view, *gesture)

    return {
        # Datasets
        "open": Command(session.open),
        "switch": Command(session.switch),
        "close": Command(session.close_document),
        "dismiss": Command(session.dismiss),
        # Looking
        "go": Command(document.go),
        "adjust": Command(document.adjust),
        "hold_range": Command(document.hold_range),
        "scan_range": Command(session.scan_range),
        "clip_facing": Command(document.clip_facing),
        "resize": Command(document.resize),
        "orbit": Command(document.orbit),
        "pan": Command(document.pan),
        "zoom": Command(document.zoom),
        "face": Command(document.face),
        "fit": Command(document.fit),
        # Painting
        "stroke": Command(stroke, needs_fresh_data=True),
        "copy": Command(partial(painting.copy, document), needs_fresh_data=True),
        "review": Command(partial(painting.toggle_reviewed, document), needs_fresh_data=True),
        "undo": Command(partial(painting.undo, document), needs_fresh_data=True),
        "redo": Command(partial(painting.redo, document), needs_fresh_data=True),
        "carry_over": Command(partial(painting.carry_over, document), needs_fresh_data=True),
        "set_levels": Command(session.set_levels),
        # Inspecting
        "hover": Command(inspector.hover, redraws=False),
        "pick": Command(inspector.pick),
        "find": Command(inspector.find),
        "choose_rule": Command(inspector.choose_rule),
        # Reviewing
        "visit": Command(review.visit),
        "next_region": Command(review.next_region),
        "next_doubt": Command(review.next_doubt),
        "suggest": Command(review.suggest),
        "let_go": Command(review.let_go),
        "judge": Command(review.judge, needs_fresh_data=True),
        "erase_conflict": Command(review.erase_conflict, needs_fresh_data=True),
        # The avatar
        "library": Command(bench.files.library, redraws=False),
        "save": Command(bench.files.save),
        "load": Command(bench.files.load),
        "learn": Command(bench.files.learn),
        "map_fields": Command(bench.files.map_fields),
        "apply_choices": Command(bench.applying.choices, redraws=False),
        "apply": Command(bench.applying.apply, needs_fresh_data=True),
        "cancel": Command(bench.applying.cancel),
    }
