"""Flat text files: a row per site for other learners, and the ids of salient sites."""

from avatar.plugin import Annotation, Outputs, Writer
from avatar_plugins.flat.results import write_results


class _TextWriter(Writer):
    streams = True

    def accepts(self, annotation: Annotation) -> bool:
        return True


class FlatWriter(_TextWriter):
    """Labels as C4.5's NAME.data and NAME.names; a result as ids in NAME.results.txt."""

    def is_default(self, annotation: Annotation) -> bool:
        return not annotation.dataset.geometry().shape

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        name = annotation.dataset.name
        if annotation.kind == "labeled":
            from avatar_plugins.flat.formats import write_c45

            write_c45(annotation, outputs.stage(f"{name}.names"), outputs.stage(f"{name}.data"))
        else:
            write_results(annotation, outputs.stage(f"{name}.results.txt"))


class ArffWriter(_TextWriter):
    """A row per site with its level, in Weka's ARFF."""

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.flat.formats import write_arff

        write_arff(annotation, outputs.stage(f"{annotation.dataset.name}.{annotation.kind}.arff"))


class SandiaWriter(_TextWriter):
    """A row per site with its level, in the dialect of Sandia's Avatar Tools."""

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.flat.formats import write_sandia

        stem = annotation.dataset.name + ("" if annotation.kind == "labeled" else ".saliency")
        names, data = (outputs.stage(f"{stem}.sandia.{suffix}") for suffix in ("names", "data"))
        write_sandia(annotation, names, data)
