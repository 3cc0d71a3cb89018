"""The immutable, versioned description of an agent."""

from tinyrl_gen.model.functions import Layer, Network, Table
from tinyrl_gen.model.model import Deployment, Model
from tinyrl_gen.model.settings import Replay, Settings
from tinyrl_gen.model.spaces import Channel, Discrete, Outcome, Rescale, Vector

__all__ = [
    "Channel",
    "Deployment",
    "Discrete",
    "Layer",
    "Model",
    "Network",
    "Outcome",
    "Replay",
    "Rescale",
    "Settings",
    "Table",
    "Vector",
]
