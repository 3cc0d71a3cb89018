"""The smallest policies that `fit` finds: `fit.py TIME [ID ...]`. They are left in generated/fit."""

import sys
import time
from pathlib import Path

import tinyrl_gen

RETURNS = {"CartPole-v1": 475, "Acrobot-v1": -100, "MountainCar-v0": -110, "LunarLander-v3": 200}


def attempt(identifier, allowed):
    began, found = time.perf_counter(), {}

    def watch(search, _):
        for result in search.front:
            if result.confirmed:
                found.setdefault(result.flash, time.perf_counter() - began)

    out = Path("generated/fit", identifier)
    output = tinyrl_gen.fit(identifier, min_return=RETURNS[identifier], time=allowed, out=out, progress=watch)
    report, seconds = output.report, time.perf_counter() - began
    size, fresh = report.cores["cortex-m0plus"].linked["policy"], output.eval(seed=1, episodes=200).returns.agent
    print(
        f"{identifier}: {report.agent}; {size.flash} B of flash, {size.ram} B of RAM; {fresh} on 200 fresh episodes; "
        f"{report.search.trials} trials in {seconds:.0f} s; "
        f"confirmed {', '.join(f'{flash} B at {at:.0f} s' for flash, at in found.items())}",
        flush=True,
    )


if __name__ == "__main__":
    for identifier in sys.argv[2:] or RETURNS:
        attempt(identifier, sys.argv[1])
