"""The commands. They hold no logic, and import the pipeline only when they run."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, NoReturn

import click

import tinyrl_gen
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.targets import TARGETS

if TYPE_CHECKING:
    from tinyrl_gen.report.report import Report

Command = Callable[..., None]

# Values are checked by the Options class, so that Python callers get the same messages.
OPTIONS: dict[str, dict[str, Any]] = {
    "name": {"help": "Prefix of every file and C symbol."},
    "out": {"metavar": "DIR", "help": "Where to write. A build's default is generated/NAME."},
    "seed": {"metavar": "N", "help": "The same seed gives the same bytes. Default 0."},
    "agent": {"metavar": "table|tiles|dqn", "help": "Default: chosen from the problem."},
    "hidden": {"metavar": "64,64", "help": "Widths of a DQN's hidden layers."},
    "discount": {"metavar": "G", "help": "From 0 to 1."},
    "frames": {
        "metavar": "N",
        "help": "How many of the latest observations the agent sees. Default: 4 pictures, else 1.",
    },
    "goal": {"metavar": "ROW,COLUMN", "multiple": True, "help": "A maze's goal, from 0,0. It can be repeated."},
    "steps": {"metavar": "N", "help": "Train for exactly N steps. Default: until the return stops improving."},
    "resume": {"is_flag": True, "help": "Go on from the run that was left in DIR.partial."},
    "batch": {"metavar": "N", "help": "Minibatch size on the host."},
    "update-every": {"metavar": "N", "help": "Environment steps per update on the host."},
    "target": {"metavar": "CORE", "help": f"{', '.join(TARGETS)}. A build's default is cortex-m0plus."},
    "optimize": {"metavar": "size|speed", "help": "A build's default is size."},
    "bits": {"metavar": "8|16|auto", "help": "Of a policy's weights. Default: the narrowest that keeps the return."},
    "learner/--no-learner": {"default": None, "help": "Whether to emit learning on the device. A build does."},
    "arduino/--no-arduino": {"default": None, "help": "Whether to write NAME_arduino.zip, a library for its IDE."},
    "flash": {"metavar": "BYTES", "help": "Budget for the linked code on the target; 2K works."},
    "ram": {"metavar": "BYTES", "help": "The same for RAM, stack included."},
    "min-return": {"metavar": "R", "help": "Fail unless the generated C reaches this mean return."},
    "episodes": {"metavar": "N", "help": "Episodes to measure the return on. Default: at least 100."},
    "env": {"metavar": "PROBLEM", "help": "The problem to play: a Gymnasium id, an example or your own file."},
    "calibration": {"metavar": "OBS.npy", "help": "Observations that the policy will meet, a row for each."},
    "normalize": {"metavar": "FILE|none", "help": "VecNormalize statistics. Default: those beside the model."},
    "activation": {"metavar": "relu|tanh", "help": "For a file that does not record it. Default relu."},
    "continuous": {"is_flag": True, "help": "The outputs are a continuous action, though the file does not say so."},
    "time": {"metavar": "5m", "help": "How long to search: 90s, 5m or 1h."},
    "storage": {"metavar": "URL", "help": "A database through which several machines share one search."},
    "save": {"metavar": "FILE", "help": "Use what a device learned: NAME_save's bytes, or a dump of the store."},
    "cc": {"metavar": "CC", "help": "Your compiler, for the host or for a core. Default: the target's gcc."},
    "cflags": {"metavar": "FLAGS", "help": "Your flags for it, in one argument."},
    "allow-unchecked": {"is_flag": True, "help": "Pass even if a compiler or the emulator is missing."},
    "json": {"is_flag": True, "help": "Print the report as JSON, and nothing else."},
}
PLACING = ("name", "out", "target", "optimize", "flash", "ram", "arduino/--no-arduino")
EMITTING = (*PLACING, "learner/--no-learner")
JUDGING = ("min-return", "episodes")
TRAINING = ("seed", "agent", "hidden", "discount", "goal", "steps", "batch", "update-every", *JUDGING)


def options(*names: str) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name in reversed([*names, "json"]):
            command = click.option(f"--{name}", **OPTIONS[name])(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tinyrl-gen")
def main() -> None:
    """Turns a reinforcement-learning problem into integer-only C for microcontrollers.

    Exit status: 0 done; 1 a check failed; 2 bad usage or input.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the products are too small to share out
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a terminal may lack ± or a user's letters


@main.command()
@click.argument("file", required=False)
@options(*TRAINING, "bits", *EMITTING)
def maze(file: str | None, **given: Any) -> None:
    """Build an agent for the six rooms, or for a maze file."""
    _build("maze", file, **given)


@main.command()
@click.argument("problem")
@options(*TRAINING, "frames", "resume", "bits", *EMITTING)
def build(problem: str, **given: Any) -> None:
    """Train, emit, verify, size and plot. PROBLEM is a problem file, an example, a Gymnasium id or a CSV log."""
    _build("build", problem, **given)


@main.command("import")
@click.argument("model")
@options(
    "env",
    "calibration",
    "normalize",
    "activation",
    "continuous",
    "bits",
    "seed",
    "discount",
    "goal",
    *JUDGING,
    *EMITTING,
)
def import_model(model: str, json: bool, **given: Any) -> None:
    """The same from a model trained elsewhere: Stable-Baselines3, ONNX, PyTorch, safetensors, .npz or a Q-table."""
    with _running(json):
        output = tinyrl_gen.import_model(model, **given)
    _show(output.report, json, f"Files are in {output.folder}")


@main.command()
@click.argument("problem")
@options(
    "time", "storage", "env", "normalize", "activation", "bits", "seed", "agent", "discount", "goal", *JUDGING, *PLACING
)
def fit(problem: str, json: bool, **given: Any) -> None:
    """Search for the smallest policy that reaches --min-return. PROBLEM may be a model to distil, with --env."""
    from tinyrl_gen.report.board import live_board

    with _running(json), live_board() as progress:
        output = tinyrl_gen.fit(problem, progress=progress, **given)
    _show(output.report, json, f"Files are in {output.folder}")


@main.command()
@click.argument("example", default="thermostat")
@click.option("--out", metavar="DIR", default=".", help="Default: the current folder.")
def init(example: str, out: str) -> None:
    """Write a problem file and its simulator to start from: thermostat, solar or radio."""
    with _running(json=False):
        paths = tinyrl_gen.init(example, out)
    click.echo("\n".join(map(str, paths)))


@main.command()
@click.argument("folder", metavar="DIR")
@options(*EMITTING, "save")
def emit(folder: str, save: str | None, json: bool, **given: Any) -> None:
    """Write the C again from the saved model, say for another target."""
    with _running(json):
        output = tinyrl_gen.load(folder, save).emit(**given)
    _show(output.report, json, f"Files are in {output.folder}")


@main.command()
@click.argument("folder", metavar="DIR")
@options("target", "cc", "cflags", "flash", "ram", *JUDGING, "env", "seed", "goal", "allow-unchecked")
def verify(folder: str, json: bool, **given: Any) -> None:
    """Check the C on disk against the saved model, bit for bit."""
    with _running(json):
        report = tinyrl_gen.load(folder).verify(**given)
    _show(report, json)


@main.command()
@click.argument("folder", metavar="DIR")
@options("target", "flash", "ram")
def size(folder: str, json: bool, **given: Any) -> None:
    """Measure the C on disk: object files, linked bytes, stack and cycles."""
    with _running(json):
        report = tinyrl_gen.load(folder).size(**given)
    _show(report, json, in_full=True)


@main.command("eval")
@click.argument("folder", metavar="DIR")
@options("env", "seed", "episodes", "min-return", "goal", "save")
def evaluate(folder: str, save: str | None, json: bool, **given: Any) -> None:
    """Measure the return of the C on disk."""
    with _running(json):
        report = tinyrl_gen.load(folder, save).eval(**given)
    _show(report, json)


@main.command()
@click.argument("folder", metavar="DIR")
@click.option("--env", **OPTIONS["env"])
@click.option("--save", **OPTIONS["save"])
def plot(folder: str, env: str | None, save: str | None) -> None:
    """Draw the plots again, and an animation of the C playing if the environment renders."""
    with _running(json=False):
        paths = tinyrl_gen.load(folder, save).plot(env)
    click.echo("\n".join(map(str, paths)))


def _build(command: str, problem: str | None, json: bool, **given: Any) -> None:
    from tinyrl_gen.report.progress import progress_bar

    with _running(json), progress_bar() as progress:
        output = getattr(tinyrl_gen, command)(problem, progress=progress, **given)
    _show(output.report, json, f"Files are in {output.folder}")


@contextmanager
def _running(json: bool) -> Iterator[None]:
    """Turns failures into a line and an exit status, and keeps what an environment prints off standard output."""
    sys.path.append("")  # so that module:Id finds a module in the current folder
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InputError as error:
        _fail(error, [" ".join(str(error).split())], 2)
    except CheckError as error:
        if error.report:
            _show(error.report, json)
        _fail(error, str(error).splitlines(), 1)
    except KeyboardInterrupt as error:
        _fail(error, ["interrupted"], 130)


def _fail(error: BaseException, causes: list[str], status: int) -> NoReturn:
    click.echo(
        "; ".join(["\n".join(f"Error: {cause}" for cause in causes), *getattr(error, "__notes__", ())]), err=True
    )
    sys.exit(status)


def _show(report: "Report", json: bool, closing: str = "", *, in_full: bool = False) -> None:
    from rich.console import Console

    from tinyrl_gen.report.summary import summary

    if json:
        return click.echo(report.to_json(), nl=False)
    Console().print(summary(report, in_full=in_full))
    return click.echo(closing, nl=bool(closing))
