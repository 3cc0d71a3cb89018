"""What each kind of agent makes of 50,000 logged steps of a mediocre CartPole controller: `controllers.py [SEED]`."""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.builds import build, written
from support.files import CONTROLLERS, cartpole_log, cartpole_return

if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    for name in CONTROLLERS:
        text, logged = cartpole_log(name, 50_000, seed)
        print(f"{name:18} in the log {logged:3.0f}", end="")
        for agent in ("dqn", "tiles", "table"):
            with tempfile.TemporaryDirectory() as folder:
                built = build("build", written(Path(folder, "log.csv"), text), "--agent", agent, "--no-learner")
                shown = built.report["training"]["log_coverage"]["choices_shown"]
                print(f" | {agent} {cartpole_return(built.policy(), 100):3.0f}, {shown:7.2%} shown", end="")
        print(flush=True)
