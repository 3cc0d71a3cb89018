"""An ONNX file as plain nodes and arrays."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.arrays import Tensors
from tinyrl_gen.importers.files import check_bytes, read_bytes
from tinyrl_gen.importers.onnx_wire import check_parts
from tinyrl_gen.importers.sizes import MOST_STORED, check_size

OWN_DOMAINS = ("", "ai.onnx")
OLDEST_OPSET = 7


@dataclass(frozen=True, eq=False)
class Node:
    operator: str
    inputs: tuple[str, ...]  # "" for an optional one that is left out
    outputs: tuple[str, ...]  # likewise
    attributes: dict[str, Any]
    opset: int


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: tuple[Node, ...]  # each after those that it reads
    constants: Tensors
    inputs: dict[str, tuple[int, ...]]  # 0 for a length that is left open
    outputs: tuple[str, ...]

    def leading_to(self, output: str) -> list[Node]:
        needed, found = {output}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.outputs):
                found.append(node)
                needed.update(filter(None, node.inputs))
        return found[::-1]


def onnx_package() -> Any:
    try:
        import onnx
    except ImportError as error:
        raise InputError("reading it needs the onnx package: pip install 'tinyrl-gen[onnx]'") from error
    return onnx


def read_graph(content: bytes, folder: Path | None) -> Graph:
    """Weights that are kept in files of their own must lie within `folder`."""
    onnx, files = onnx_package(), dict[Path, bytes]()
    check_parts(content, onnx.ModelProto.DESCRIPTOR)
    model = onnx.load_model_from_string(content)
    graph, sizes = model.graph, []
    if not (graph.node and graph.output and model.opset_import):
        raise ValueError("it has no whole graph")
    opset = min((entry.version for entry in model.opset_import if entry.domain in OWN_DOMAINS), default=OLDEST_OPSET)
    if opset < OLDEST_OPSET:
        raise InputError(f"its opset is older than {OLDEST_OPSET}: export it again")

    def array(tensor: Any) -> NDArray[Any]:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            tensor.raw_data = _external({entry.key: entry.value for entry in tensor.external_data}, folder, files)
            tensor.data_location = onnx.TensorProto.DEFAULT
        sizes.append(check_size(math.prod(tensor.dims) or 1))
        check_size(sum(sizes), MOST_STORED)
        found = np.asarray(onnx.numpy_helper.to_array(tensor))
        return found if found.dtype.kind in "biuf" else found.astype(np.float32)

    def attribute(entry: Any) -> Any:
        value = onnx.helper.get_attribute_value(entry)
        return array(value) if isinstance(value, onnx.TensorProto) else value

    nodes = tuple(
        Node(
            node.op_type if node.domain in OWN_DOMAINS else f"{node.domain}.{node.op_type}",
            tuple(node.input),
            tuple(node.output),
            {entry.name: attribute(entry) for entry in node.attribute},
            opset,
        )
        for node in graph.node
    )
    constants = {tensor.name: array(tensor) for tensor in graph.initializer}
    inputs = {
        entry.name: tuple(max(0, axis.dim_value) for axis in entry.type.tensor_type.shape.dim)
        for entry in graph.input
        if entry.name not in constants
    }
    return Graph(nodes, constants, inputs, tuple(entry.name for entry in graph.output))


def _external(place: dict[str, str], folder: Path | None, files: dict[Path, bytes]) -> bytes:
    location = place["location"]
    if not folder or not (path := (folder / location).resolve()).is_relative_to(folder.resolve()):
        raise InputError(f"it keeps weights outside its folder, in {location}: export it again as one file")
    if not path.is_file():
        raise InputError(f"its weights are in {location}, which is missing: copy that file beside it")
    if path not in files:
        check_bytes(path.stat().st_size + sum(map(len, files.values())))
        files[path] = read_bytes(path)
    start = int(place.get("offset", 0))
    return files[path][start : start + int(place.get("length", len(files[path])))]
