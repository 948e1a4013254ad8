"""Measure again, and rewrite the tables of docs/performance.md.

A section is named by its marker in the page. All of them take about half an hour and 20 GB of disk.
"""

import argparse
import compileall
import io
import os
import re
import subprocess
import sys
import tempfile
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from tests.benchmarks import applying, commands, formats, images, pieces, training
from tests.benchmarks.inputs import Inputs
from tests.benchmarks.timing import ROOT, SAMPLE

PAGE = ROOT / "docs/performance.md"
SECTIONS = {
    section.__name__: section
    for module in (applying, training, pieces, commands, formats, images)
    for section in module.SECTIONS
}


def measure(name, inputs):
    """A section is one of `SECTIONS`, or else a module of this package that prints it."""
    if name in SECTIONS:
        with redirect_stdout(io.StringIO()) as printed:
            SECTIONS[name](inputs)
        return printed.getvalue()
    command = [sys.executable, "-m", f"tests.benchmarks.{name}"]
    if name in ("report", "viewer"):
        command.append(SAMPLE)
    if name in ("meshes", "report", "viewer"):
        command.append(inputs.large_run().data)
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def rewrite(name, tables):
    before, start, rest = PAGE.read_text().partition(f"<!-- {name} -->")
    PAGE.write_text(f"{before}{start}\n{tables}\n{rest[rest.index(f'<!-- /{name} -->') :]}")


def main():
    names = re.findall(r"<!-- (\w+) -->", PAGE.read_text())
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(names))
    parser.add_argument("--small", action="store_true", help="try small inputs, and only print")
    parser.add_argument(
        "--inputs",
        type=Path,
        default=Path(tempfile.gettempdir(), "avatar-benchmarks"),
        help="where the large inputs are made, and kept for the next run (%(default)s)",
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(names):
        parser.error(f"{PAGE.name} has no section {', '.join(unknown)}")
    options.inputs.mkdir(parents=True, exist_ok=True)
    for package in ("avatar", "plugins"):  # as installing does
        compileall.compile_dir(ROOT / package, quiet=1)
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AVATAR_HOME"] = f"{scratch}/home"
        inputs = Inputs(options.inputs, Path(scratch), options.small)
        for name in options.sections or names:
            try:
                tables = measure(name, inputs).strip()
            except Exception:  # the other sections are still worth having
                traceback.print_exc()
                failed.append(name)
                continue
            print(tables, end="\n\n", flush=True)
            if not options.small:
                rewrite(name, tables)
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
