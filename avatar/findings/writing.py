"""Choosing writers for an annotation, and running them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from avatar.errors import AvatarError, blaming, listing
from avatar.files import Outputs
from avatar.registry import Annotation, Writer, plugins
from avatar.threads import cores


def writer_names(write: str | Iterable[str] | None) -> list[str] | None:
    """The names in `exodus,flat`, checked against those installed."""
    if write is None:
        return None
    words = write.split(",") if isinstance(write, str) else write
    names = list(dict.fromkeys(word.strip().lower() for word in words if word.strip()))
    for name in names:
        if name not in plugins("writers"):
            raise AvatarError(
                f"there is no writer {name!r}; there are {listing(plugins('writers'), 30)}"
            )
    return names


def choose_writers(annotation: Annotation, write: str | Iterable[str] | None) -> list[Writer]:
    able = {
        name: writer for name, writer in plugins("writers").items() if writer.accepts(annotation)
    }
    names = writer_names(write)
    if names is None:
        return [writer for writer in able.values() if writer.is_default(annotation)]
    if unable := [name for name in names if name not in able]:
        raise AvatarError(
            f"{annotation.dataset.path} cannot be written as {listing(unable)}; "
            f"choose from {listing(able)}"
        )
    return [able[name] for name in names]


def write_outputs(
    annotation: Annotation,
    folder: Path,
    write: str | Iterable[str] | None,
    inputs: Iterable[Path] = (),
    workers: int | None = None,
    finish: Callable[[], Annotation] | None = None,
) -> list[Path]:
    """Run the writers side by side. All their files appear, or none.

    If `annotation` is still in the making, `finish` makes it, while writers that stream keep pace.
    """
    writers = choose_writers(annotation, write)
    with (
        Outputs(folder, [*annotation.dataset.files, *inputs]) as outputs,
        ThreadPoolExecutor(workers or cores()) as pool,
    ):

        def run(writer: Writer, annotation: Annotation) -> None:
            with blaming(folder, f"cannot write the {writer.name} output"):
                writer.write(annotation, outputs)

        early = [writer for writer in writers if writer.streams and workers != 1]
        running = [pool.submit(run, writer, annotation) for writer in early]
        finished = finish() if finish else annotation
        running += [pool.submit(run, writer, finished) for writer in writers if writer not in early]
        for future in running:
            future.result()
    return sorted(outputs.paths)
