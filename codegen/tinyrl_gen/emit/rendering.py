"""Renders the templates."""

from functools import cache
from typing import Any

import jinja2
import numpy as np

from tinyrl_gen.emit import names
from tinyrl_gen.emit.plan import plan
from tinyrl_gen.fixed import PROBABILITY_BITS, to_real
from tinyrl_gen.model import Model


def c_file_names(model: Model) -> dict[str, str]:
    """The C files of a model, each with its template."""
    files = {"policy.h": "policy/header.h", "policy.c": "policy/source.c", "float.h": "policy/float.h"}
    if model.deployment.learner:
        files |= {"learner.h": "learner/header.h", "learner.c": "learner/source.c"}
    if model.deployment.learner and not model.settings.wide:
        files |= {"store.h": "store/header.h", "store.c": "store/source.c"}
    return {f"{model.name}_{suffix}": template for suffix, template in files.items()}


def c_files(model: Model) -> dict[str, str]:
    context = plan(model)
    return {name: _template(template).render(context) for name, template in c_file_names(model).items()}


def render(template: str, model: Model, **extra: Any) -> str:
    return _template(template).render(plan(model) | extra)


def _template(name: str) -> jinja2.Template:
    return _environment().get_template(f"{name}.j2")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tinyrl_gen.templates", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": names.comment,
        "markdown": names.markdown,
        "real": lambda number: f"{number:.4g}",
        "percent": lambda chance: f"{round(100 * to_real(chance, PROBABILITY_BITS), 1):g}%",
        "step_size": lambda shift: f"1/{1 << shift}",
        "operand": lambda number: f"({number})" if number < 0 else str(number),
        "c_float": lambda number: f"{np.float32(number)!s}f",
        "line_comment": lambda text: "".join(f"// {line}".rstrip() + "\n" for line in text.splitlines()),
    }
    return environment
