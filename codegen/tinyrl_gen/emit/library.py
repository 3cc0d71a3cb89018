"""What makes the folder a library: files for build systems, and an archive for the Arduino IDE."""

import io
import zipfile

from tinyrl_gen.emit.rendering import render, shipped_file_names
from tinyrl_gen.model import Model

UNIX, REGULAR_FILE = 3, 0o100644


def build_file_names(model: Model) -> dict[str, str]:
    """Each with its template."""
    return {
        "CMakeLists.txt": "library/CMakeLists.txt",
        f"{model.name}.mk": "library/fragment.mk",
        "zephyr/module.yml": "library/module.yml",
        "library.json": "library/library.json",
    }


def build_files(model: Model) -> dict[str, str]:
    sources, headers = ([name for name in shipped_file_names(model) if name.endswith(end)] for end in (".c", ".h"))
    templates = build_file_names(model)
    return {name: render(template, model, sources=sources, headers=headers) for name, template in templates.items()}


def arduino_file_name(model: Model) -> str:
    return f"{model.name}_arduino.zip"


def arduino_library(model: Model, c_files: dict[str, str], *, is_blank: bool) -> bytes:
    """Its entries have no date and no compression, so its bytes are the same everywhere."""
    files = {f"src/{name}": text for name, text in c_files.items()} | {
        "library.properties": render("arduino/library.properties", model),
        "examples/Control/Control.ino": render("arduino/example.ino", model, is_blank=is_blank),
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{model.name}/{name}")
            entry.create_system, entry.external_attr = UNIX, REGULAR_FILE << 16
            archive.writestr(entry, text)
    return content.getvalue()
