"""Finds the VecNormalize statistics that were saved beside a model."""

import re
from contextlib import suppress
from pathlib import Path

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.files import MODEL_SUFFIXES
from tinyrl_gen.importers.pickles import is_pickle
from tinyrl_gen.importers.statistics import Statistics, read_statistics

MARKER = re.compile(r"vec[-_ ]?norm(ali[sz](ed?|ation))?([-_ ]?stat(istic)?s)?")
SNIFFED_BYTES = 400


def statistics_beside(path: Path, inputs: int) -> Statistics | None:
    """Those that clearly belong to this model. A doubt is the user's to settle."""
    models = [file for file in _files(path.parent) if file.suffix in MODEL_SUFFIXES]
    own, others = _words(path.stem), [_words(file.stem) for file in models if file.stem != path.stem]
    # RL Zoo keeps them in a folder that is named as its last model is, and they serve its other models too.
    zoo = [file for model in sorted({path, *models}) for file in _files(model.with_suffix(""))]
    files = [file for file in _files(path.parent) + zoo if file != path and _holds_statistics(file)]
    owners = {file: _words(MARKER.sub(" ", file.stem.lower())) for file in files}
    named = [file for file in files if (owners[file] or _words(file.parent.name) * (file in zoo)) == own]
    unclaimed = [file for file in files if owners[file] not in others]
    fitting = {file: found for file in named or unclaimed if (found := _fitting(file, inputs))}
    if not fitting:
        return None
    first = next(iter(fitting))
    may_be_inside = path.suffix == ".onnx"  # a graph can hold its own normalisation
    if len(fitting) == 1 and (named or not (others or owners[first])) and not may_be_inside:
        return fitting[first]
    raise InputError(
        f"{' or '.join(map(str, list(fitting)[:3]))} may hold VecNormalize statistics that it needs: "
        "give --normalize FILE, or --normalize none"
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _files(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(file for file in folder.iterdir() if file.is_file())
    return []


def _holds_statistics(file: Path) -> bool:
    if file.suffix == ".pkl" and MARKER.search(file.stem.lower()):
        return True
    with suppress(OSError), file.open("rb") as stream:
        return is_pickle(start := stream.read(SNIFFED_BYTES)) and b"VecNormalize" in start
    return False


def _fitting(file: Path, inputs: int) -> Statistics | None:
    try:
        statistics = read_statistics(file)
    except InputError as error:
        raise InputError(f"the statistics beside it are needed unless you give --normalize none: {error}") from error
    return statistics if len(statistics.mean) == inputs else None
