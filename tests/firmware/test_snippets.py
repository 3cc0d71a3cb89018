"""Every C snippet in the READMEs and docs compiles.

A snippet is a whole file, or the statements of a function. It gets the headers of each model in MODELS that it names.
To declare what else it takes for granted, put a comment on the line before its fence, which readers do not see:

    <!-- given: uint32_t seed; maze_learner_t learner; -->
"""

import re
from dataclasses import replace

import pytest
from support import ROOT, needs
from support.c import STRICT, compiler
from support.firmware import write_library
from support.models import ASSORTED, FROZEN, convolutional, network, picture, table
from tinyrl_gen.emit import render, shipped_file_names
from tinyrl_gen.model import Channel, Vector
from tinyrl_gen.publishing import readme
from tinyrl_gen.report.report import Report
from tinyrl_gen.saved import Saved

READINGS = Vector(tuple(Channel(0, 100, 8191, name) for name in ("temperature", "radiator", "heating")))
MODELS = {
    "maze": table(6, 6),
    "maze_dqn": network((1, 8, 6), "scalar"),
    "thermostat": network(observation=READINGS, action_names=("off", "heat")),
    "cartpole": network((4, 8, 2)),
    "pendulum": FROZEN["squashed actor"],
    "breakout": convolutional(picture((8, 8, 3), grey=True), [(2, 3, 3, 1)], frames=4),
}
SNIPPET = re.compile(r"(?:<!-- given:([^\n]*)-->\n)?^ *```(?:c|cpp|c\+\+)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = ("*.md", "docs/**/*.md", "firmware/*.md", "examples/**/*.md", "generated/maze/*.md", "generated/maze_dqn/*.md")
SNIPPETS = {
    f"{page.relative_to(ROOT)}:{number}": found
    for pattern in PAGES
    for page in sorted(ROOT.glob(pattern))
    for number, found in enumerate(SNIPPET.findall(page.read_text(encoding="utf-8")), 1)
}
QUICK = ("network with run-time masks and target weights", "reduced frames with replay", "squashed actor")
ARDUINO = """
    #include <stdint.h>
    #include <string.h>
    #define F(text) text
    extern struct Port { void begin(long), println(const char *), println(long); } Serial;
    void delay(unsigned long);
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    for name, model in MODELS.items():
        write_library(folder, replace(model, name=name))
    return folder


def complaints(source, folder, *command):
    (folder / "snippet").write_text(source, encoding="utf-8")
    return compiler(command[0], *STRICT, *command[1:], "-fsyntax-only", "-I.", "snippet", cwd=folder).stderr


def snippet_complaints(given, code, folder):
    named = [name for name in MODELS if re.search(rf"\b{name}_", code, re.IGNORECASE)]
    headers = [file for name in named for file in shipped_file_names(replace(MODELS[name], name=name)) if ".h" in file]
    known = set(re.findall(r"\w+", " ".join([*headers, *((folder / header).read_text() for header in headers)])))
    if unknown := {word for name in named for word in re.findall(rf"(?i)\b{name}_\w+", code)} - known:
        return f"no header has {unknown}"
    includes = "".join(f'#include "{header}"\n' for header in headers)
    before = "".join(re.findall(r"#include .*\n", code)) or includes
    command = ("gcc", "-xc", "-std=c99", "-Wno-unused", "-Wno-shadow")
    as_file = complaints(f"{before}{given}\n{code}", folder, *command)
    as_statements = as_file and complaints(f"{before}{given}\nvoid snippet(void) {{\n{code}}}\n", folder, *command)
    return as_statements and f"As a file:\n{as_file}\nAs statements:\n{as_statements}"


@pytest.mark.parametrize("place", SNIPPETS)
def test_a_snippet_in_the_docs_compiles(place, libraries):
    assert snippet_complaints(*SNIPPETS[place], libraries) == ""


@pytest.mark.parametrize("code", ["void maze_policy(int state);", "void maze_gone(void);", "maze_policy(room);"])
def test_a_wrong_snippet_is_found(code, libraries):
    assert snippet_complaints("", code + "\n", libraries)


@needs("g++")
@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[] if kind in QUICK else pytest.mark.heavy) for kind in ASSORTED | FROZEN]
)
def test_the_readmes_loops_compile_as_pasted_and_so_does_the_sketch(kind, tmp_path):
    model = (ASSORTED | FROZEN)[kind]
    write_library(tmp_path, model)
    loops = SNIPPET.findall(readme(Saved(model, None, None), Report.of(model)))
    assert len(loops) == 1 + model.deployment.learner
    assert [complaints(loop, tmp_path, "gcc", "-xc", "-std=c99") for _, loop in loops] == [""] * len(loops)
    sketch = render("arduino/example.ino", model, is_blank=False)
    assert complaints(ARDUINO + sketch, tmp_path, "g++", "-xc++", "-std=c++11") == ""
