"""The output folder is a library as it stands."""

import json
from dataclasses import replace

import pytest
from support import needs, needs_arm
from support.firmware import succeed, write_library
from support.models import FROZEN, network

MAIN = """
    #include "first_selftest.h"
    #include "second_selftest.h"
    int main(void) { return !(first_selftest() && second_selftest()); }
"""
ARM = "-mthumb -mcpu=cortex-m0plus -fno-exceptions -fno-builtin"
SOURCES = ["first_policy.c", "first_learner.c", "first_store.c", "first_selftest.c"]
every_build = pytest.mark.parametrize(
    ("language", "prefix"),
    [
        ("C", ""),
        pytest.param("CXX", "", marks=[pytest.mark.heavy, needs("g++")]),
        *(pytest.param(language, "arm-none-eabi-", marks=[pytest.mark.heavy, needs_arm]) for language in ("C", "CXX")),
    ],
)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    write_library(folder / "the models" / "first", replace(network(), name="first"))
    write_library(folder / "second", replace(FROZEN["squashed actor"], name="second"))
    for name in ("main.c", "main.cpp"):
        (folder / name).write_text(MAIN)
    return folder


def tools(language, prefix):
    """The compiler, its flags, and the main file."""
    flags = f"-Wall -Wextra -Wconversion -pedantic -Werror {ARM if prefix else ''}"
    return (f"{prefix}gcc", flags, "main.c") if language == "C" else (f"{prefix}g++", flags, "main.cpp")


def bare_link(prefix):
    return "-nostdlib -Wl,-e,main" if prefix else ""


def assert_works(program, prefix):
    if prefix:
        assert {"first_selftest", "second_selftest"} <= set(succeed(f"{prefix}nm", program).split())
    else:
        succeed(program)


@needs("cmake")
@every_build
def test_cmake_builds_two_models_into_one_program(language, prefix, project):
    compiler, flags, main = tools(language, prefix)
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(firmware {language})
        add_subdirectory("the models/first")
        add_subdirectory(second)
        add_executable(firmware {main})
        target_link_libraries(firmware first second {"-lgcc" * bool(prefix)} {bare_link(prefix)})
    """)
    cross = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY"] * bool(prefix)
    chosen = f"-DCMAKE_{language}_COMPILER={compiler}", f"-DCMAKE_{language}_FLAGS={flags}"
    assert "Warning" not in succeed("cmake", "-S", project, "-B", project / "build", *cross, *chosen)
    succeed("cmake", "--build", project / "build")
    assert_works(project / "build" / "firmware", prefix)


@every_build
def test_make_builds_two_models_into_one_program(language, prefix, project):
    compiler, flags, main = tools(language, prefix)
    second = str(project / "second").replace(" ", "\\ ")
    (project / "Makefile").write_text(
        f"include the\\ models/first/first.mk\ninclude {second}/second.mk\n"
        f"firmware: {main} $(FIRST_SOURCES) $(SECOND_SOURCES) $(FIRST_HEADERS) $(SECOND_HEADERS)\n"
        f"\t{compiler} {flags} $(FIRST_CPPFLAGS) $(SECOND_CPPFLAGS) $< $(FIRST_SOURCES) $(SECOND_SOURCES)"
        f" {bare_link(prefix)} -lgcc -o $@\n"
    )
    succeed("make", "-C", project)
    assert_works(project / "firmware", prefix)


def test_the_make_fragment_works_from_its_own_folder(project):
    folder = project / "the models" / "first"
    (folder / "Makefile").write_text("include first.mk\nall:\n\t@echo $(FIRST_CPPFLAGS) $(FIRST_SOURCES)\n")
    assert succeed("make", "-s", cwd=folder).split() == ["-I.", *(f"./{name}" for name in SOURCES)]


@needs("cmake")
@pytest.mark.parametrize(
    ("variable", "calls"),
    [
        ("ESP_PLATFORM", {"idf_component_register": ["SRCS", *SOURCES, "INCLUDE_DIRS", "."]}),
        (
            "ZEPHYR_CURRENT_MODULE_DIR",
            {"zephyr_library": [], "zephyr_library_sources": SOURCES, "zephyr_include_directories": ["."]},
        ),
    ],
)
def test_under_a_framework_it_calls_only_that_frameworks_functions(variable, calls, project):
    """In script mode, as ESP-IDF first reads a component. There, project and add_library are errors."""
    stand_ins = "".join(f'function({name})\nmessage("{name} ${{ARGV}}")\nendfunction()\n' for name in calls)
    (project / "framework.cmake").write_text(f'{stand_ins}include("the models/first/CMakeLists.txt")')
    said = succeed("cmake", f"-D{variable}=1", "-P", "framework.cmake", cwd=project)
    assert said.splitlines() == [f"{name} {';'.join(arguments)}" for name, arguments in calls.items()]


def test_platformio_is_given_each_source_and_no_file_of_the_users(project):
    manifest = json.loads((project / "the models/first/library.json").read_text())
    assert manifest["build"]["srcFilter"] == ["-<*>", *(f"+<{name}>" for name in SOURCES)]
