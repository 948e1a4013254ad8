"""The three ways to declare the same rows."""

from pathlib import Path

from avatar.plugin import Annotation
from avatar_plugins.flat.rows import SiteRows
from avatar_plugins.flat.spelling import in_arff, in_c45, in_sandia


def write_c45(annotation: Annotation, names: Path, data: Path) -> None:
    rows = SiteRows(annotation, in_c45)
    *columns, target = rows.columns
    lines = [", ".join(target.values) + ".", ""]
    for column in columns:
        kind = "ignore" if column.ignored else ", ".join(column.values) or "continuous"
        lines.append(f"{column.name}: {kind}.")
    _write(names, lines)
    _write(data, [], rows)


def write_sandia(annotation: Annotation, names: Path, data: Path) -> None:
    rows = SiteRows(annotation, in_sandia)
    *columns, target = rows.columns
    lines = []
    for column in columns:
        kind = f"discrete {','.join(column.values)}" if column.values else "continuous"
        lines.append(f"{column.name}: {'exclude' if column.ignored else kind}")
    _write(names, [*lines, f"{target.name}: class {','.join(target.values)}"])
    _write(data, [], rows)


def write_arff(annotation: Annotation, path: Path) -> None:
    rows = SiteRows(annotation, in_arff)
    lines = [f"@relation {in_arff(annotation.dataset.name)}", ""]
    for column in rows.columns:
        is_text = column.ignored and column is not rows.columns[-1]
        kind = "string" if is_text else "{" + ",".join(column.values) + "}"
        lines.append(f"@attribute {column.name} {kind if column.values else 'numeric'}")
    _write(path, [*lines, "", "@data"], rows)


def _write(path: Path, lines: list[str], rows: SiteRows | None = None) -> None:
    with path.open("wb") as file:
        file.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
        if rows:
            rows.write(file)
