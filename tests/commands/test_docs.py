"""The manual's links resolve, and its commands run.

The commands in an `sh` block are run. One that is long or needs a server goes in a `console` block, and is only parsed.
"""

import re
import shlex
import shutil

import numpy as np
import pytest
import tinyrl_gen
from click.testing import CliRunner
from support import GENERATED, ROOT, needs_arm
from support.files import csv_text, random_process
from support.frameworks import write_onnx
from tinyrl_gen.cli import main
from tinyrl_gen.model import device_save
from tinyrl_gen.reference.learner import Learner

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?(?:\w+=\S+ )*tinyrl-gen (.*)", re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The path and the anchor of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(page, *languages):
    blocks = [text for language, text in FENCE.findall(page.read_text(encoding="utf-8")) if language in languages]
    lines = COMMAND.findall("".join(blocks).replace("\\\n", " "))
    return [tuple(shlex.split(line, comments=True)) for line in lines]


@each_page
def test_links_resolve(page):
    assert [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))] == []


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_the_reference_has_every_command_and_option():
    options = [option for command in (main, *main.commands.values()) for option in command.params]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts) if flag.startswith("--")}
    named = set(re.findall(r"`([a-z-]+)[ `]", prose(ROOT / "docs/reference/commands.md")))
    assert {*main.commands, *flags} - named == set()


@each_page
def test_commands_parse(page):
    for name, *arguments in commands(page, "sh", "console"):
        main.commands[name].make_context(name, arguments)


def write_inputs(folder):
    """The files that the commands name, and do not make themselves."""
    (folder / "log.csv").write_text(csv_text("state,action,reward,next_state,done", random_process(2000, 0)))
    balancing = np.array([[0, 0.1], [0, 0.5], [0, 10], [0, 2]])
    write_onnx(folder / "policy.onnx", [1, 4], [("MatMul", "x", balancing)])
    np.save(folder / "observations.npy", np.random.default_rng(0).normal(0, 0.1, (500, 4)))
    shutil.copytree(GENERATED / "maze", folder / "generated/maze")
    for page in PAGES:
        for _, text in FENCE.findall(page.read_text(encoding="utf-8")):
            if named := re.match(r"# (\w+\.toml)", text):
                (folder / named[1]).write_text(text, encoding="utf-8")
    model = tinyrl_gen.load(GENERATED / "maze").saved.model
    (folder / "device.bin").write_bytes(device_save.encode(model, Learner(model, 1, trained=True).state))


@pytest.mark.heavy
@needs_arm
def test_commands_run(tmp_path, monkeypatch):
    write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    for command in dict.fromkeys(command for page in PAGES for command in commands(page, "sh")):
        ran = CliRunner().invoke(main, command, catch_exceptions=False)
        assert ran.exit_code == 0, (command, ran.output)
