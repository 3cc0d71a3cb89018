"""A dense network from named tensors, which record neither its activation nor for certain its order."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import signals
from tinyrl_gen.importers.arrays import Tensors
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.names import COPIES, SCALING, SPREADS, listed, role, words
from tinyrl_gen.importers.sizes import MOST_LAYERS, check_size

ROLE = re.compile(r"(?i)(?<![a-z])(weights?|kernel|w|bias(?:es)?|b)(?=[^a-z]*$)")
MOST_ORDERS = 1000
REMEDY = "export the model to ONNX, or pass the live module from Python"


@dataclass(frozen=True, eq=False)
class Dense:
    name: str
    weights: NDArray[Any]  # a row for each output
    biases: NDArray[Any] | float


def read_state_dict(tensors: Tensors, activation: str | None, is_ordered: bool) -> Imported:
    """`is_ordered` if the file keeps the order in which the layers were declared."""
    chosen, is_actor, notes = _policy(kept := _without_extras(tensors))
    if extras := [name for name in tensors if name not in kept]:
        notes.append(f"These arrays are taken to be no part of the network: {listed(extras)}.")
    layers = _in_order(_layers(chosen), is_ordered)
    signal = signals.observed((1, layers[0].weights.shape[1]))
    for layer in layers[:-1]:
        signal = signals.activated(signals.dense(signal, layer.weights, layer.biases), activation or "relu")
    signal = signals.dense(signal, layers[-1].weights, layers[-1].biases)
    between = activation or "relu (assumed: give --activation if it is tanh)"
    order = ", ".join(layer.name for layer in layers)
    if len(layers) > 1:
        notes.append(f"The layers are taken in the order {order}, with {between} between them.")
    notes.append("The file does not record forward(): nothing is applied before the first layer or after the last.")
    return Imported(signals.network(signal), is_actor=is_actor, notes=tuple(notes))


def _without_extras(tensors: Tensors) -> Tensors:
    """A checkpoint's other entries, such as scores and a generator's state, are no part of a network."""
    matrices = (name for name, tensor in tensors.items() if tensor.ndim > 1)
    entries = {name.rpartition(":")[0] for name in matrices if ":" in name and ROLE.search(name)}
    kept = {
        name: tensor
        for name, tensor in tensors.items()
        if not entries or name.rpartition(":")[0] in entries or ROLE.search(name)
    }
    if suspects := [name for name in tensors if name not in kept and words(name) & SCALING and tensors[name].size > 1]:
        raise InputError(f"{listed(suspects)} may scale its observations, in a way that is not recorded: {REMEDY}")
    return kept


def _policy(tensors: Tensors) -> tuple[Tensors, bool, list[str]]:
    """The tensors that decide, whether they are an actor's, and notes."""
    notes = []
    copies = {name for name in tensors if words(name) & COPIES}
    if copies and {tensors[name].shape for name in copies} <= {tensors[name].shape for name in tensors.keys() - copies}:
        tensors = {name: tensor for name, tensor in tensors.items() if name not in copies}
        notes.append("The online network is taken, and its target copy is left out.")
    rest = [name for name in tensors if role(name) == "critic" or words(name) & SPREADS]
    actors = [name for name in tensors if role(name) == "actor" and name not in rest]
    is_actor = any("actor" in words(name) for name in tensors)
    if rest and _is_beside(tensors, actors, rest):
        tensors, is_actor = {name: tensor for name, tensor in tensors.items() if name not in rest}, True
        notes.append(f"Only the layers that choose the action are taken. Left out: {listed(map(_layer_name, rest))}.")
    _refuse_several(tensors)
    return tensors, is_actor, notes


def _is_beside(tensors: Tensors, actors: list[str], rest: list[str]) -> bool:
    """The rest is a critic or a spread, and no last layer of the actor that is named like one."""
    spreads = [name for name in rest if words(name) & SPREADS]
    ends = {name: tensors[name].shape for name in rest if name not in spreads}
    has_critic = not ends or any(1 in shape for shape in ends.values()) or any("critic" in words(name) for name in ends)
    scales_input = any(words(name) & {"obs", "observation", "state", "input", "running"} for name in map(_own, spreads))
    return any(tensors[name].ndim == 2 for name in actors) and has_critic and not scales_input


def _own(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_several(tensors: Tensors) -> None:
    """Two networks can chain by chance, so they are told apart by name: entries of a checkpoint, or twins."""
    matrices = {name: tensor.shape for name, tensor in tensors.items() if tensor.ndim == 2}
    entries = Counter(name.rpartition(":")[0] for name in matrices)
    modules: dict[str, list[Any]] = {}
    for name, shape in matrices.items():
        module, _, inner = name.partition(".")
        modules.setdefault(module, []).append((inner, shape))
    kinds = Counter(tuple(layers) for layers in modules.values())
    twins = [module for module, layers in modules.items() if len(layers) > 1 and kinds[tuple(layers)] > 1]
    if several := (list(entries) if len(entries) > 1 and max(entries.values()) > 1 else twins):
        raise InputError(f"it holds several networks ({listed(several)}): save the policy's state_dict() alone")


def _layer_name(name: str) -> str:
    return ROLE.sub("", name).replace("/:0", "").strip("._/:") or "the only layer"


def _layers(tensors: Tensors) -> list[Dense]:
    if kernels := [name for name, tensor in tensors.items() if tensor.ndim > 2]:
        raise InputError(f"{listed(kernels)}: the stride and padding of a convolution are not recorded: {REMEDY}")
    check_size(len(tensors) or 1, 2 * MOST_LAYERS, "tensors")
    left, pairs = dict(tensors), []
    following = dict(pairwise(sorted(tensors, key=_natural)))
    for name in [name for name, tensor in tensors.items() if tensor.ndim == 2 and not _is_bias(name)]:
        if ROLE.search(name):
            bias = next((other for other in left if _is_bias(other) and _layer_name(other) == _layer_name(name)), "")
        elif re.search(r"(^|:|arr_)\d+$", name):  # a list, as Keras's get_weights() gives
            bias = after if (after := following.get(name, "")) in left and left[after].ndim == 1 else ""
        else:
            continue
        pairs.append((name, left.pop(name), left.pop(bias).reshape(-1) if bias else None))
    if not pairs:
        raise InputError(f"it holds no weights of dense layers, only {listed(left)}: name them as PyTorch does")
    if left:
        raise InputError(f"only dense layers can be read from weights alone, and {listed(left)} is none: {REMEDY}")
    is_transposed = _is_transposed(pairs)
    return [
        Dense(_layer_name(name), weights.T if is_transposed else weights, 0.0 if biases is None else biases)
        for name, weights, biases in pairs
    ]


def _is_bias(name: str) -> bool:
    return bool((found := ROLE.search(name)) and found[0].lower().startswith("b"))


def _is_transposed(pairs: list[tuple[str, NDArray[Any], NDArray[Any] | None]]) -> bool:
    """Whether the matrices have a column for each output, as in Keras. The biases tell, or else the names."""
    axes = [axis for axis in (0, 1) if all(b is None or len(b) == w.shape[axis] for _, w, b in pairs)]
    if not axes:
        raise InputError("its biases do not fit its weights: save the policy's state_dict() again")
    if len(axes) == 1:
        return axes == [1]
    for mark, is_transposed in (("kernel", True), (".weight", False)):
        if all(mark in f".{name}" for name, _, _ in pairs):
            return is_transposed
    raise InputError("nothing tells whether a matrix has a row or a column for each output: name them as PyTorch does")


def _natural(name: str) -> list[Any]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]{1,18})", name))]


def _in_order(layers: list[Dense], is_ordered: bool) -> list[Dense]:
    """Shapes must chain, and names that differ only in their numbers must count up."""
    numbers = {layer: _natural(layer.name) for layer in layers}
    earlier = {
        layer: {other for other in layers if numbers[other][::2] == key[::2] and numbers[other] < key}
        for layer, key in numbers.items()
    }

    def can_follow(chain: list[Dense], layer: Dense) -> bool:
        fits = not chain or len(chain[-1].weights) == layer.weights.shape[1]
        return fits and layer not in chain and earlier[layer] <= set(chain)

    if is_ordered and all(can_follow(layers[:at], layer) for at, layer in enumerate(layers)):
        return layers
    chains: list[list[Dense]] = [[]]
    while chains and len(chains[0]) < len(layers) and len(chains) < MOST_ORDERS:
        chains = [[*chain, layer] for chain in chains for layer in layers if can_follow(chain, layer)]
    if len(chains) == 1:
        return chains[0]
    found = listed(f"{layer.name} {layer.weights.shape[1]}->{len(layer.weights)}" for layer in layers)
    problem = "fit together in several orders: number them, or" if chains else "do not form one chain:"
    raise InputError(f"its layers ({found}) {problem} {REMEDY}")
