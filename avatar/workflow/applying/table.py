"""The results of a study as one table."""

import logging
import os
from collections.abc import Iterable, Sequence
from typing import Literal, cast

from avatar.display import DisplayedRows
from avatar.errors import AvatarError, listing
from avatar.findings.reopening import DataChangedError
from avatar.findings.stored import StoredResult, stored_results
from avatar.findings.table import Row, region_rows, run_rows, standing, step_rows
from avatar.mining.kinds import kind_columns, profiles_of
from avatar.workflow.applying.result import Result

log = logging.getLogger("avatar")
_ROWS = {"run": run_rows, "region": region_rows, "step": step_rows}


def table(
    results: str | os.PathLike[str] | Result | Iterable[Result],
    by: Literal["run", "region", "step"] = "run",
    peak: str | Iterable[str] = (),
) -> list[Row]:
    """Tabulate results, with the most severe run first.

    Parameters
    ----------
    results
        A folder that results were written to, a result, or several.
    by
        Whether to give a row for each ``"run"``, ``"region"`` or ``"step"``.
    peak
        Fields or expressions. Each adds a column ``peak(...)`` with its greatest value within the
        region or, for a run or a step, in the whole model. The fields that the rules read are
        as the search mapped them.

    Returns
    -------
    list of dict
        Rows that all have the same columns, ready for ``pandas.DataFrame``.

    Examples
    --------
    >>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="30", derived=False)
    >>> result = mine.apply("crush.ex2", steps="29-31")
    >>> [row["step"] for row in avatar.table(result, by="step", peak="magnitude(VEL)")]
    [29, 30, 31]
    """
    if by not in _ROWS:
        raise AvatarError(f"a table can be by {listing(_ROWS)}, not by {by!r}")
    peaks = list(dict.fromkeys([peak] if isinstance(peak, str) else peak))
    if isinstance(results, str | os.PathLike):
        stored = stored_results(results)
    else:
        given = [results] if isinstance(results, Result) else results
        stored = [result.annotation for result in given]
    tabled = []
    failures = []
    for result in stored:
        try:
            rows = _rows(result, by, peaks)
            profiles = profiles_of(result) if by == "region" else []
            _ = result.figures  # while its data is open
            tabled.append((result, rows, profiles))
        except AvatarError as error:
            failures.append(error)
        if isinstance(results, str | os.PathLike):
            result.release()
    if failures and not tabled:
        raise failures[0]
    for failure in failures:
        log.warning("left out of the table: %s", failure)
    among = [result for result, _, _ in tabled]
    standings = {result: standing(result, among) for result in among}
    tabled.sort(key=lambda entry: -standings[entry[0]]["severity"])
    if by == "run":
        for result, (row,), _ in tabled:
            row.update(cast(Row, standings[result]))
    rows = [row for _, of_run, _ in tabled for row in of_run]
    if profiles := [profile for *_, of_run in tabled for profile in of_run]:
        rows = [{**row, **kind} for row, kind in zip(rows, kind_columns(profiles), strict=True)]
    return DisplayedRows(_with_all_columns(rows))


def _rows(result: StoredResult, by: str, peaks: Sequence[str]) -> list[Row]:
    """A run that has been run again since it was searched is no longer vouched for."""
    result.refresh()
    if result.source_has_changed():
        result.distrust("The input has changed since it was searched.")
        log.warning("%s has changed since it was searched", result.record.source)
    try:
        return _ROWS[by](result, peaks)
    except DataChangedError as error:
        if by != "run":
            raise
        log.warning("%s", error)
        return run_rows(result, ())


def _with_all_columns(rows: list[Row]) -> list[Row]:
    columns = dict.fromkeys(column for row in rows for column in row)
    return [columns | row for row in rows]
