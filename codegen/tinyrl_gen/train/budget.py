"""Sizes by formula. Choices follow from these and not from a link, so they are the same with any compiler or none."""

from tinyrl_gen.model import Model
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.options import Options


def fits(model: Model, options: Options) -> bool:
    return flash(model) <= (options.flash or flash(model)) and ram(model) <= (options.ram or ram(model))


def flash(model: Model) -> int:
    return 2 * model.function.size + 2000


def ram(model: Model) -> int:
    return learner_layout(model).itemsize + 100


def with_spare_ram_used(model: Model, options: Options) -> Model:
    return model
