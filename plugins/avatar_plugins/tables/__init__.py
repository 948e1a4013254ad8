"""Tables: one step, whose sites are rows."""

from pathlib import Path

from avatar.plugin import Dataset, Reader

_C45 = (".data", ".names", ".test")


class TableReader(Reader):
    """CSV, TSV, ARFF, and C4.5 pairs in Quinlan's or Sandia's dialect."""

    priority = -1  # it goes by the suffix, so readers that know the content come first

    def accepts(self, path: Path) -> bool:
        suffixes = (".csv", ".tsv", ".tab", ".txt", ".arff", *_C45)
        return path.is_file() and path.suffix.lower() in suffixes

    def open(self, path: Path) -> Dataset:
        from avatar_plugins.tables import arff, c45, table

        if path.suffix.lower() == ".arff":
            return arff.read_arff(path)
        if path.suffix.lower() in _C45:
            return c45.read_c45(path)
        return table.read_plain(path)
