"""The Python calls that explain data: which laws hold in it, and what comes before an event."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from avatar.data import Dataset, Steps
from avatar.errors import AvatarError, advice
from avatar.files import Outputs
from avatar.mining.patterns.search import Patterns, mine_patterns
from avatar.mining.relations.describing import Relations, mine_relations
from avatar.mining.variables import Choices
from avatar.names import name_list
from avatar.workflow import inputs
from avatar.workflow.avatar import Avatar
from avatar.workflow.library import load

__all__ = ["Patterns", "Relations", "patterns", "relations"]
log = logging.getLogger("avatar")
AnyPath = str | os.PathLike[str]


def relations(
    data: inputs.Data | Sequence[inputs.Data],
    *,
    steps: Steps = None,
    expressions: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    derived: bool = True,
    page: AnyPath | None = None,
) -> Relations:
    """Find linear relations and power laws, also where they hold in only some of the sites.

    Parameters
    ----------
    data
        A run, an image, a volume or a table; or a list of them, which are pooled.
    steps
        Counted from 1: a number, several, or text such as ``"1-20"``. By default all.
    expressions
        Further variables, such as ``"rho * T"`` or ``"mean(T, 1)"``.
    include, exclude
        Fields, feature families or functions to add or to leave out, as for `train`.
    derived
        Whether to add the invariants of tensors, and the strains.
    page
        An HTML file to write, with plots.

    Returns
    -------
    Relations
        What ``avatar relations --json`` prints. Each of its ``"relations"`` has a ``"target"``,
        ``"coefficients"``, a ``"constant"``, its ``"support"`` and ``"tolerance"``, where and when
        it holds, and its ``"residual"`` as an expression.

    Examples
    --------
    >>> from pathlib import Path
    >>> rows = [f"{k},{3 * k + 2 if k % 3 else k * k * 37 % 601}" for k in range(200)]
    >>> _ = Path("springs.csv").write_text("\\n".join(["stretch,force", *rows]))
    >>> (law,) = avatar.relations("springs.csv")["relations"]
    >>> law["equation"], round(law["support"], 1)
    ('force = 3 * stretch + 2', 0.7)
    """
    datasets = _opened(data)
    write = _page_writer(page, datasets)
    choices = _choices(expressions, include, exclude, derived)
    found, panel, equations = mine_relations(datasets, steps, choices)
    if write:
        from avatar.mining.pages import relations_page  # loads matplotlib

        write(relations_page(found, panel, equations, datasets))
    return found


def patterns(
    data: inputs.Data | Sequence[inputs.Data],
    avatars: Avatar | AnyPath | Sequence[Avatar | AnyPath] = (),
    *,
    steps: Steps = None,
    expressions: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    derived: bool = True,
    rename: Mapping[str, str] | None = None,
    page: AnyPath | None = None,
) -> Patterns:
    """Find what occurs together, and what comes before an event and by how long.

    Parameters
    ----------
    data
        A run, an image, a volume or a table; or a list of them, which are pooled.
    avatars
        One or several, each as `load` takes it or returns it. Their levels, rules and kinds of
        region become items, and sequences then end in what they find.
    steps
        Counted from 1, and evenly spaced. By default all.
    expressions
        Further variables, whose high and low values become items as the fields' do.
    include, exclude
        Fields, feature families or functions to add or to leave out, as for `train`.
    derived
        Whether to add magnitudes, invariants, strains, and the velocity's swirl and divergence.
    rename
        For any of the avatars' fields, its name in this data, as for `Avatar.apply`.
    page
        An HTML file to write, with plots.

    Returns
    -------
    Patterns
        What ``avatar patterns --json`` prints: ``"associations"`` and ``"sequences"``, the
        strongest first.

    Examples
    --------
    >>> from pathlib import Path
    >>> rows = [f"{k % 7},{k % 5},{int(k % 7 == 6)}" for k in range(700)]
    >>> _ = Path("parts.csv").write_text("\\n".join(["load,batch,cracks", *rows]))
    >>> avatar.patterns("parts.csv")["associations"][0]["text"]
    'with high load, high cracks: 100% of the time, 7.0 times the usual'
    """
    datasets = _opened(data)
    write = _page_writer(page, datasets)
    given = [avatars] if isinstance(avatars, Avatar | str | os.PathLike) else avatars
    models = [one if isinstance(one, Avatar) else load(one) for one in given]
    results = [
        {dataset: model.apply(dataset, steps, rename=rename).annotation for dataset in datasets}
        for model in models
    ]
    found = mine_patterns(
        datasets, results, steps, _choices(expressions, include, exclude, derived)
    )
    for warning in found["warnings"]:
        log.warning("%s", warning)
    if write:
        from avatar.mining.pages import patterns_page  # loads matplotlib

        write(patterns_page(found, datasets))
    return found


def _opened(data: inputs.Data | Sequence[inputs.Data]) -> list[Dataset]:
    datasets = [dataset for dataset, _ in inputs.paired(data, None)]
    first = datasets[0]
    for other in datasets[1:]:
        if other.geometry().dimension != first.geometry().dimension:
            raise AvatarError(f"{first.path} and {other.path} differ in dimension; mine each alone")
    return datasets


def _choices(
    expressions: str | Sequence[str],
    include: str | Sequence[str],
    exclude: str | Sequence[str],
    derived: bool,
) -> Choices:
    return Choices(inputs.as_list(expressions), name_list(include), name_list(exclude), derived)


def _page_writer(page: AnyPath | None, datasets: list[Dataset]) -> Callable[[str], None] | None:
    """The name is checked before the work, and only a page is ever replaced."""
    if page is None:
        return None
    path = Path(page).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        example = advice(python="page='found.html'", command="-o found.html")
        raise AvatarError(f"{path}: a page's name must end in .html, as in {example}")

    def write(text: str) -> None:
        files = [file for dataset in datasets for file in dataset.files]
        with Outputs(path.parent, files) as outputs:
            outputs.stage(path.name).write_text(text, "utf-8", "replace")

    return write
