"""Environment steps a second on CartPole, beside Stable-Baselines3 and SBX, each on one core.

All use two hidden layers of 64, a batch of 64 and one update per 4 steps. A rate is the difference in steps between
a short and a long run over the difference in time, so imports, compilation and verification drop out, for all alike.
Ours still includes choosing checkpoints, which the peers do not do.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

ENVIRONMENT, HIDDEN, BATCH, UPDATE_EVERY = "CartPole-v1", [64, 64], 64, 4


def ours(steps):
    import tinyrl_gen

    with tempfile.TemporaryDirectory() as out:
        tinyrl_gen.build(
            ENVIRONMENT, out=out, steps=steps, hidden=HIDDEN, batch=BATCH, update_every=UPDATE_EVERY, episodes=1
        )


def peer(package, updates_at_once, steps):
    __import__(package).DQN(
        "MlpPolicy",
        ENVIRONMENT,
        policy_kwargs={"net_arch": HIDDEN},
        batch_size=BATCH,
        learning_starts=1000,
        train_freq=UPDATE_EVERY * updates_at_once,
        gradient_steps=updates_at_once,
        seed=0,
    ).learn(steps)


def rate(train, steps):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    seconds = []
    for length in (2048, 2048, 2048 + steps):  # the first only warms up
        began = time.perf_counter()
        train(length)
        seconds.append(time.perf_counter() - began)
    return steps / (seconds[2] - seconds[1])


RUNS = {
    "tinyrl-gen": (ours, 500_000),
    "Stable-Baselines3": (partial(peer, "stable_baselines3", 1), 20_480),
    "SBX": (partial(peer, "sbx", 1), 20_480),
    "SBX, 64 updates at once": (partial(peer, "sbx", 64), 51_200),
}

if __name__ == "__main__":
    rates = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh_process:
        for name, run in RUNS.items():
            rates[name] = fresh_process.submit(rate, *run).result()
            print(f"{name:24} {rates[name]:7,.0f} steps/s   ours is {rates['tinyrl-gen'] / rates[name]:.1f} times that")
