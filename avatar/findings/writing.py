"""Choosing writers for an annotation, and running them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from avatar.errors import AvatarError, blaming, listing
from avatar.files import Outputs
from avatar.registry import Annotation, Writer, plugins
from avatar.threads import cores

#: Names such as `exodus,flat`, or several; or `None` for the writers that suit the data.
WriterNames = str | Iterable[str] | None


def writer_names(write: WriterNames) -> list[str] | None:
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


def able_writers(annotation: Annotation) -> dict[str, Writer]:
    """The installed writers that accept the annotation, by name."""
    writers = plugins("writers")
    return {name: writer for name, writer in writers.items() if writer.accepts(annotation)}


def choose_writers(annotation: Annotation, write: WriterNames) -> list[Writer]:
    able = able_writers(annotation)
    names = writer_names(write)
    if names is None:
        return [writer for writer in able.values() if writer.is_default(annotation)]
    if unable := [name for name in names if name not in able]:
        raise AvatarError(
            f"{annotation.dataset.path} cannot be written as {listing(unable)}; "
            f"choose from {listing(able)}"
        )
    return [able[name] for name in names]


def run_writers(
    writers: Sequence[Writer],
    annotation: Annotation,
    outputs: Outputs,
    workers: int | None = None,
) -> None:
    """Run the writers side by side."""
    run_writers_during(lambda: annotation, writers, annotation, outputs, workers)


def run_writers_during[Finished: Annotation](
    finish: Callable[[], Finished],
    writers: Sequence[Writer],
    annotation: Annotation,
    outputs: Outputs,
    workers: int | None,
) -> Finished:
    """While `finish` completes the annotation, writers that stream keep pace; the rest follow."""

    def run(writer: Writer, source: Annotation) -> None:
        with blaming(outputs.folder, f"cannot write the {writer.name} output"):
            writer.write(source, outputs)

    early = [writer for writer in writers if writer.streams and workers != 1]
    with ThreadPoolExecutor(workers or cores()) as pool:
        running = [pool.submit(run, writer, annotation) for writer in early]
        finished = finish()
        running += [pool.submit(run, writer, finished) for writer in writers if writer not in early]
        for future in running:
            future.result()
    return finished
