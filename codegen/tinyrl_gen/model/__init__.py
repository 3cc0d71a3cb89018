"""The immutable, versioned description of an agent."""

from tinyrl_gen.model.frozen import Frozen, FrozenLayer
from tinyrl_gen.model.image import Image
from tinyrl_gen.model.model import Deployment, Model
from tinyrl_gen.model.network import Layer, Network, Window
from tinyrl_gen.model.settings import Settings
from tinyrl_gen.model.spaces import Channel, Discrete, Outcome, Rescale, Vector
from tinyrl_gen.model.table import Axis, Table

__all__ = [
    "Axis",
    "Channel",
    "Deployment",
    "Discrete",
    "Frozen",
    "FrozenLayer",
    "Image",
    "Layer",
    "Model",
    "Network",
    "Outcome",
    "Rescale",
    "Settings",
    "Table",
    "Vector",
    "Window",
]
