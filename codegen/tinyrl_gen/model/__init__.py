"""The immutable, versioned description of an agent."""

from tinyrl_gen.model.functions import Axis, Layer, Network, Table
from tinyrl_gen.model.model import Deployment, Model
from tinyrl_gen.model.settings import Settings
from tinyrl_gen.model.spaces import Channel, Discrete, Outcome, Rescale, Vector

__all__ = [
    "Axis",
    "Channel",
    "Deployment",
    "Discrete",
    "Layer",
    "Model",
    "Network",
    "Outcome",
    "Rescale",
    "Settings",
    "Table",
    "Vector",
]
