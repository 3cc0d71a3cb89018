"""A built policy's return while it explores, as papers on games report it: `exploring.py DIR [CHANCE]`."""

import random
import sys

import tinyrl_gen
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.catalog import reopen
from tinyrl_gen.envs.returns import measure, random_policy
from tinyrl_gen.runners.agents import as_firmware, frozen_policy

if __name__ == "__main__":
    saved, chance = tinyrl_gen.load(sys.argv[1]).saved, float(sys.argv[2]) if sys.argv[2:] else 0.1
    simulator, draws = reopen(saved.history.source).simulator, random.Random(0)
    simulator.episode_limit = saved.history.returns.episode_limit
    policies = frozen_policy(saved.model, c_files(saved.model))[0], random_policy(simulator, 0)

    def exploring(seen, mask):
        return [policy(seen, mask) for policy in policies][draws.random() < chance]  # the C must see every frame

    with as_firmware(simulator, saved.model):
        print(measure(simulator, exploring, seed=0, episodes=200))
