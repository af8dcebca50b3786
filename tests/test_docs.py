"""The manual's examples run, and its generated and linked parts are current."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support import ROOT, run
from vitmimo.codec.checkpoint import Checkpoint
from vitmimo.schemes import SHIPPED, checkpoint_path, load_model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize(
    "code", [code for page in PAGES for code in blocks(page, "python")], ids=lambda _: ""
)
def test_python_examples(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert float(capsys.readouterr().out.split()[0]) > 20


def has_examples(page):
    """Whether the page shows commands to try. Other pages' are for installing, or need a screen."""
    return page.stem not in ("README", "install", "companion", "architecture") and blocks(
        page, "sh"
    )


@pytest.mark.parametrize("name", [page.stem for page in PAGES if has_examples(page)])
def test_command_examples(name, pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures.rename("photos")
    shutil.copy(ROOT / "docs" / "examples" / "cnn_codec.py", ".")
    lines = "".join(blocks(ROOT / "docs" / f"{name}.md", "sh")).splitlines()
    assert lines
    for line in lines:
        program, *arguments = shlex.split(line)
        assert (program, run(*arguments).exit_code) == ("vitmimo", 0), line


@pytest.mark.parametrize("model", ["default", "best"])
def test_the_trained_range_is_that_of_the_checkpoint(model):
    recipe = Checkpoint.load(checkpoint_path(model)).recipe
    ratios, snrs = (f"1/{1 / ratio:g}" for ratio in recipe["ratio"]), map(str, recipe["snr_db"])
    stated = f"{' to '.join(ratios)}, SNRs from {' to '.join(snrs)} dB and arrays up to "
    for page in (ROOT / "README.md", ROOT / "docs" / "commands.md"):
        assert stated + max(recipe["antennas"]) in " ".join(page.read_text().split())


@pytest.mark.parametrize("name", SHIPPED)
def test_the_model_card_and_the_results_are_of_the_shipped_weights(name):
    identity = f"{load_model(name).identity:08x}"
    card = (ROOT / "docs" / "results.md").read_text()
    assert re.search(rf"^\| `{name}` \|.*\| `{identity}` \|$", card, re.M)
    measured = {
        (path.name, row["model_id"])
        for path in (ROOT / "training" / "results").glob("*.jsonl")
        for row in map(json.loads, path.read_text().splitlines())
        if row.get("model") == name
    }
    assert measured
    assert [file for file, its_id in measured if its_id != identity] == []


def test_the_block_reference_is_current():
    made = subprocess.check_output(
        [sys.executable, ROOT / "scripts" / "block-reference"], text=True
    )
    assert made == (ROOT / "docs" / "blocks.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
