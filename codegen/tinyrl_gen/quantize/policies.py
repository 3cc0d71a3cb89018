"""Gives a model a frozen network for its policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tinyrl_gen.fixed import ACTION_ONE, ACTIVATION_ONE
from tinyrl_gen.model import Frozen, Model, Network, Vector
from tinyrl_gen.model.frozen import Bits, input_span
from tinyrl_gen.model.network import InputCoding
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.sweep import places
from tinyrl_gen.quantize.freezing import Outputs, freeze
from tinyrl_gen.quantize.reshaping import Layers, balanced, paired, pruned
from tinyrl_gen.real import Floats, RealNetwork, by_pixel
from tinyrl_gen.reference import frozen as reference
from tinyrl_gen.reference.conversions import Ints

SAMPLES, FEWEST_SAMPLES = 8192, 128
SAMPLED_ELEMENTS = 2**24  # in the patches of any one layer
CLOSE_CALLS = 0.35  # of decisions change, for an error the size of the median lead: ln 2 / 2 if leads are exponential
TOLERATED = 0.005  # of decisions changed, or of a continuous action's range, for the sake of short sums


@dataclass(frozen=True, eq=False)
class Quantizer:
    """A network, made ready once for rounding at any widths.

    Its last layer is linear, or for continuous actions gives their ranges as -1 to 1.
    """

    model: Model
    coding: InputCoding
    layers: Layers
    observations: Ints
    inputs: Floats  # what the first layer makes of those

    @classmethod
    def of(cls, model: Model, layers: Layers, observations: Ints) -> "Quantizer":
        assert isinstance(model.function, Network | Frozen)
        coding, observations = model.function.coding, _sample(observations, layers)
        inputs = reference.inputs(model, coding, observations) / ACTIVATION_ONE
        layers = paired(balanced(pruned(layers, *_bounds(model, coding))), inputs)
        return cls(model, coding, layers, observations, inputs)

    def at(self, widths: Sequence[Bits]) -> Model:
        """Short sums make the M4 a fifth faster. They are taken if they cost next to nothing, whatever the target."""
        model = self._quantized(widths, short=False)
        if 8 in widths[1:]:
            quick = self._quantized(widths, short=True)
            model = quick if self._error(quick) <= self._error(model) + TOLERATED else model
        headroom(model)
        return model

    def _error(self, model: Model) -> float:
        """About the share of decisions that rounding changes. Counting them would need far more samples.

        For continuous actions it is the mean error, as a share of the range.
        """
        assert model.frozen
        found = reference.forward(model, model.frozen, self.observations)
        wanted = RealNetwork(tuple(self.layers))(self.inputs)
        if model.action_ranges:
            return float(abs(found / ACTION_ONE - wanted.clip(-1, 1)).mean() / 2)
        best_two = np.argsort(wanted, axis=1)[:, [max(-2, -model.actions.count), -1]]
        lead, own = (np.diff(np.take_along_axis(values, best_two, axis=1)) for values in (wanted, found))
        blur = abs(own * 2.0**-model.value_fraction_bits - lead).mean()
        return float(CLOSE_CALLS * blur / (np.median(lead) or 1e-30))

    def _quantized(self, widths: Sequence[Bits], *, short: bool) -> Model:
        model, layers, can_learn = self.model, self.layers, isinstance(self.model.function, Network)
        # What the actions' values share can dwarf their differences, and would take most of 8 bits.
        if relative := widths[-1] == 8 and not model.action_ranges and model.actions.count > 1:
            weights, biases = layers[-1].weights, layers[-1].biases
            last = replace(layers[-1], weights=weights[1:] - weights[0], biases=biases[1:] - biases[0])
            layers = balanced([*layers[:-1], last])
        outputs = Outputs(model.value_fraction_bits if can_learn else None)
        if model.action_ranges:
            outputs = Outputs(ACTION_ONE.bit_length() - 1, ACTION_ONE)
        span = input_span(self.coding, self.inputs.shape[1])
        rounded, value_bits = freeze(layers, self.inputs, span, widths, outputs, short=short)
        frozen = Frozen(self.coding, rounded, relative)
        if can_learn:
            return replace(model, narrowed=frozen)
        return replace(model, function=frozen, reward_fraction_bits=value_bits)


def _bounds(model: Model, coding: InputCoding) -> tuple[Floats, Floats]:
    """Of the inputs that the conversions can give."""
    if isinstance(model.observation, Vector):
        (limits,) = by_pixel(np.array([[channel.limit for channel in model.channels]]), model.planes) / ACTIVATION_ONE
        return -limits, limits
    return np.zeros(1), np.full(1, input_span(coding, 1)[1] / ACTIVATION_ONE)


def _sample(observations: Ints, layers: Layers) -> Ints:
    widest = max(places(layer.sweep) * max(layer.weights.shape) for layer in layers)
    count = max(FEWEST_SAMPLES, min(SAMPLES, SAMPLED_ELEMENTS // widest))
    return observations.take(np.linspace(0, len(observations) - 1, min(count, len(observations)), dtype=int), axis=0)
