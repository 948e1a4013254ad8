"""The shipped notebook, in a real kernel."""

import re
import shutil

import nbformat
from nbclient import NotebookClient

from avatar.notebook import SWEEP
from tests.conftest import ROOT


class Watching(NotebookClient):
    """Keeps the progress bars, which are gone from the cells in the end."""

    def process_message(self, message, cell, index):
        if "<progress" in (html := message["content"].get("data", {}).get("text/html", "")):
            self.bars.append(html)
        return super().process_message(message, cell, index)


def test_the_notebook_leads_from_data_to_a_ranked_sweep(tmp_path):
    for name in ("crush.ex2", "crush.labels.jsonl"):
        shutil.copy(ROOT / "sample_meshes" / name, tmp_path)
    notebook = nbformat.read(SWEEP, as_version=4)
    client = Watching(notebook, timeout=600, resources={"metadata": {"path": tmp_path}})
    client.bars = []
    client.execute()
    nbformat.write(notebook, tmp_path / SWEEP.name)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    dataset, rules, evaluation, result, plot, sweep = shown
    assert "10,088 nodes" in dataset["text/html"] and "<img" in dataset["text/html"]
    assert "avatar for folds" in rules["text/html"]
    assert "labelled \\ found" in evaluation["text/html"]
    assert result["text/html"].count("<img") == 2
    assert "image/png" in plot
    assert re.findall(r"<td[^>]*>load (\d+)%<", sweep["text/html"]) == ["100", "60", "30"]
    assert any("Learning" in bar for bar in client.bars)
    assert any(re.search(r"Searching crush: \d+ of 44 steps", bar) for bar in client.bars)
    assert "<progress" not in str(outputs)
