"""The files that span a results folder, such as the page that ranks its runs."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from avatar.errors import blaming
from avatar.files import Outputs, locked, stays_inside, write_text
from avatar.findings.folder import HIDDEN
from avatar.findings.store import read_sealed, sealed
from avatar.findings.stored import survey_folder
from avatar.registry import Writer, plugins

log = logging.getLogger("avatar")


class _IndexLedger(TypedDict):
    #: The files that are ours to replace.
    files: list[str]
    #: Why inputs could not be searched, by their paths.
    errors: dict[str, str]


def writes_index(writer: Writer) -> bool:
    return type(writer).write_index is not Writer.write_index


def refresh_index(top: Path, outcomes: Mapping[Path, str], inputs: Iterable[Path]) -> list[Path]:
    """Write the index anew from all the results in the folder, and return its files.

    `outcomes` has an error, or nothing, for each input that has just been tried.
    """
    ledger_path = top / HIDDEN / ".index.json"
    with locked(top / HIDDEN / ".index.lock"), blaming(top, "cannot write the index"):
        ledger: _IndexLedger = read_sealed(ledger_path) or _IndexLedger(files=[], errors={})
        errors = {path: error for path, error in ledger["errors"].items() if Path(path).exists()}
        errors |= {str(path.resolve()): error for path, error in outcomes.items()}
        errors = {path: error for path, error in errors.items() if error}
        with Outputs(top, inputs, top / HIDDEN) as outputs:
            _stage_index(outputs, list(errors.values()))
            _spare_foreign_files(outputs, ledger["files"])
            names = [path.relative_to(top).as_posix() for path in outputs.paths]
            for name in filter(stays_inside, set(ledger["files"]) - set(names)):
                (top / name).unlink(missing_ok=True)
            if (updated := _IndexLedger(files=names, errors=errors)) != ledger:
                write_text(ledger_path, sealed(updated))
    return outputs.paths


def _stage_index(outputs: Outputs, errors: list[str]) -> None:
    """With every writer that any result in the folder was written with."""
    results, damaged = survey_folder(outputs.folder)
    used = {
        name
        for result in results
        if result.place
        for name in result.place.ledger(result.kind)["writers"]
    }
    writers = [writer for name, writer in plugins("writers").items() if name in used]
    if writers := list(filter(writes_index, writers)):
        for result in results:
            result.prepare_for_index()
            result.release()
    annotations: list[Any] = results
    for writer in writers:
        writer.write_index(annotations, outputs, errors + list(map(str, damaged)))


def _spare_foreign_files(outputs: Outputs, ours: list[str]) -> None:
    for path in outputs.paths:
        if path.exists() and path.relative_to(outputs.folder).as_posix() not in ours:
            outputs.staged.pop(path).unlink()
            log.warning(
                "%s is not known to be Avatar's, so it is kept; delete it to get an index", path
            )
