"""The report: one HTML file that needs no server, no network and no GL."""

from collections.abc import Mapping
from typing import Any

from avatar.plugin import Annotation, Outputs, Writer


class ReportWriter(Writer):
    """NAME.report.html: the top regions, a view, and a query for any node; and index.html."""

    def accepts(self, annotation: Annotation) -> bool:
        return annotation.kind == "saliency"

    def is_default(self, annotation: Annotation) -> bool:
        return True

    def write(self, annotation: Any, outputs: Outputs) -> None:
        from avatar_plugins.report.report_page import write_report

        write_report(annotation, outputs)

    def write_index(self, annotations: list[Any], outputs: Outputs, errors: list[str]) -> None:
        from avatar_plugins.report.index_page import write_index

        write_index(annotations, outputs, errors)

    def page(self, template: str, context: Mapping[str, Any]) -> str:
        """Another page in the report's style, from a template's text that extends base.html."""
        from avatar_plugins.report.templating import fill

        return fill(template, context)
