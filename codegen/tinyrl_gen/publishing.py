"""Writes a model's folder: checked if it ships, and as DIR.partial if it does not."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from tinyrl_gen import checks, folder
from tinyrl_gen.emit import library, render
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model
from tinyrl_gen.options import Options
from tinyrl_gen.report.report import Report
from tinyrl_gen.saved import Saved
from tinyrl_gen.verify.selftest import shipped_c_files

Location = str | os.PathLike[str]


def destination_of(model: Model, out: Location | None, options: Options, chart: str = folder.CURVE) -> Path:
    """Where the model will go. What would stop it there fails now, before the work."""
    destination = Path("generated", model.name) if out is None else Path(out)
    names = folder.file_names(model, arduino=bool(options.arduino))
    folder.check_writable(destination, {*names, folder.PICTURE, chart})
    return destination


def publish(
    destination: Path, saved: Saved, options: Options, failures: tuple[str, ...] = (), cautions: Iterable[str] = ()
) -> Report:
    """Checks the C, and writes the folder if all is well."""
    report = Report.of(saved.model, saved.history)
    report.failures += failures
    report.warnings += cautions
    checks.check_parity(report, saved, shipped_c_files(saved.model))
    checks.check_budgets(report, options)
    checks.check_return(report, options)
    if report.failures:
        error = report.error()
        keep_partial(destination, saved, report, error)
        raise error
    folder.publish(destination, _files(saved, report, arduino=bool(options.arduino)), saved.model)
    return report


def keep_partial(destination: Path, saved: Saved, report: Report, error: BaseException) -> None:
    partial = folder.partial(destination)
    try:
        folder.publish(partial, _files(saved, report))
        error.add_note(f"what was learned is in {partial}")
    except InputError as second:
        error.add_note(f"what was learned could not be kept: {second}")


def readme(saved: Saved, report: Report) -> str:
    core, commands = report.cores.get(report.deployment.target), saved.history.commands if saved.history else ()
    facts = {"report": report, "linked": core and core.linked, "commands": commands, "is_blank": saved.is_blank}
    return render("readme/README.md", saved.model, **facts)


def _files(saved: Saved, report: Report, *, arduino: bool = False) -> dict[str, bytes]:
    model, code = saved.model, shipped_c_files(saved.model)
    texts = code | library.build_files(model) | {folder.README: readme(saved, report), folder.REPORT: report.to_json()}
    files = saved.files() | {name: text.encode() for name, text in texts.items()} | pictures(saved)
    if arduino:
        files[library.arduino_file_name(model)] = library.arduino_library(model, code, is_blank=saved.is_blank)
    return files


def pictures(saved: Saved) -> dict[str, bytes]:
    from tinyrl_gen.report import plots  # matplotlib takes half a second to import

    model, history = saved.model, saved.history
    found = {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # such as a letter that the font lacks
        if history and (history.curve or history.trials):
            found[folder.CURVE] = plots.curve_picture(model, history)
        if history and history.search:
            found[folder.FRONT] = plots.front_picture(model, history.search)
        return found | {folder.PICTURE: plots.policy_picture(model, history)}
