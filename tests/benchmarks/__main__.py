"""Measure again and rewrite the tables of docs/performance.md: python -m tests.benchmarks [NAME...]

A name is that of a marker in the page. All of them take about half an hour and 10 GB of disk.
"""

import io
import os
import re
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from tests.benchmarks import pipeline
from tests.benchmarks.timing import ROOT, SAMPLE, tiled

PAGE = ROOT / "docs/performance.md"


def measure(name, folder):
    if hasattr(pipeline, name):
        with redirect_stdout(io.StringIO()) as printed:
            getattr(pipeline, name)(folder)
        return printed.getvalue()
    large = [tiled(folder, 100)[0]] if name in ("meshes", "report", "viewer") else []
    arguments = {"viewer": [SAMPLE, *large], "images": ["--large"]}.get(name, large)
    command = [sys.executable, "-m", f"tests.benchmarks.{name}", *arguments]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


with tempfile.TemporaryDirectory() as scratch:
    os.environ["AVATAR_HOME"] = f"{scratch}/home"
    for name in sys.argv[1:] or re.findall(r"<!-- (\w+) -->", PAGE.read_text()):
        tables = measure(name, Path(scratch)).strip()
        print(tables, end="\n\n", flush=True)
        before, start, rest = PAGE.read_text().partition(f"<!-- {name} -->")
        PAGE.write_text(f"{before}{start}\n{tables}\n{rest[rest.index(f'<!-- /{name} -->') :]}")
