"""Reading a problem file: what its keys do, and what its mistakes say."""

import pytest
import tinyrl_gen
from click.testing import CliRunner
from support import needs_arm
from tinyrl_gen.cli import main
from tinyrl_gen.envs.catalog import EXAMPLES, open_problem

BANDIT = '[actions]\nnames = ["a", "b"]\n[reward]\nrange = [0, 1]\n'
LEVEL = BANDIT + '[[observations]]\nname = "level"\nrange = [0, 1]\n'
CARTPOLE = '[environment]\ngymnasium = "CartPole-v1"\n'
OWN = '[environment]\npython = "lever.py:Lever"\n'

LEVER = """
import gymnasium

class Lever(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(2)

    def __init__(self, pays=1):
        self.pays = pays

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.pays * action, False, False, {}

def seven(*_):
    return 7

def broken(_):
    return 1 / 0
"""

MISTAKES = [
    ('nme = "x"\n' + BANDIT, "unknown key 'nme': did you mean 'name'?"),
    ('name = "my pump"\n' + BANDIT, "name cannot be 'my pump': it must be a C identifier"),
    (BANDIT + "[agent]\ndiscont = 0.9", "agent: unknown key 'discont': did you mean 'discount'?"),
    (BANDIT + "[agent]\ngamma = 0.9", "agent: unknown key 'gamma': expected kind, hidden, convolutions, discount"),
    (BANDIT + "[agent]\nram = 512", "unknown key 'agent.ram': it belongs in [device]"),
    (BANDIT + "[agent]\ndiscount = 1.5", "agent.discount cannot be 1.5: expected less than or equal to 1"),
    (BANDIT + '[agent]\ndiscount = "high"', "agent.discount cannot be 'high': expected a number"),
    (BANDIT + "[agent]\ndiscount = 0,9", "(at line 6, column 13): discount = 0,9"),
    (BANDIT + '[agent]\nkind = "ppo"', "agent.kind cannot be 'ppo': expected 'table', 'tiles' or 'dqn'"),
    (BANDIT + '[device]\nram = "lots"', "device.ram cannot be 'lots': expected a whole number"),
    (BANDIT + '[device]\ntarget = "z80"', "device.target cannot be 'z80': the targets are"),
    (BANDIT + "[device]\nlearner = 3", "device.learner cannot be 3: expected true or false"),
    (BANDIT + "[observations]\nrange = [0, 1]", "write [[observations]] above each"),
    (BANDIT + "[[observations]]\nrange = [1, 0]", "observations[0]: its range must be [low, high] with low below"),
    (BANDIT + "[[observations]]\nrange = 5", "observations[0].range cannot be 5: expected [low, high]"),
    (BANDIT + "[[observations]]\nrange = [0, inf]", "observations[0].range[1] cannot be inf: expected a finite"),
    (BANDIT + "[[observations]]\nrange = [0, 1e99]", "observations[0]: the ends of its range must be smaller than"),
    (BANDIT + '[[observations]]\nname = "x"', "with no [environment], it needs observations[0].range"),
    (BANDIT + "[[observations]]\nstates = 5\nbins = 2", "observations[0].bins cannot be 2: expected 5"),
    (BANDIT + "[[observations]]\nstates = 5\nraw.scale = 2", "observations[0].raw is for a reading"),
    (LEVEL + "bins = 2.5", "observations[0].bins cannot be 2.5: expected a whole number"),
    (LEVEL + "bins = true", "observations[0]: bins cannot be true"),
    (LEVEL + "bins = 4\nedges = [0.5]", "observations[0]: give bins or edges, not both"),
    (LEVEL + "bins = [0.2]\nedges = [0.5]", "observations[0].bins cannot be [0.2]: expected a whole number"),
    (LEVEL + "edges = [0.5, 0.2]", "observations[0]: its edges must rise"),
    (LEVEL + "edges = [2]", "lie within its range"),
    (LEVEL + "raw = 0.1", "observations[0].raw cannot be 0.1: expected a table"),
    (LEVEL + "raw = { scale = 0 }", "observations[0].raw: its scale cannot be 0"),
    (LEVEL + "raw = { offset = 1e308 }", "observations[0].raw: its scale and offset must be smaller than"),
    (LEVEL + '[[observations]]\nname = "level"\nstates = 2', "observations has the name 'level' twice"),
    ("", "with no [environment], it needs actions.names"),
    ('[actions]\nnames = ["a", "b"]', "with no [environment], it needs reward.range"),
    ('[actions]\nnames = "a, b"', "actions.names cannot be 'a, b': expected a list"),
    ("[environment]", "environment: it needs exactly one of python, gymnasium, log and maze"),
    (CARTPOLE + "goal = [1, 1]", "environment: goal does not go with gymnasium"),
    (CARTPOLE + "[[observations]]", "there are 1 [[observations]], and expected 4"),
    (CARTPOLE + '[actions]\nnames = ["left"]', "actions.names has 1, and expected 2"),
    (CARTPOLE + "[actions]\nmasked = true", "actions.masked is for a problem with no [environment]"),
    ('[environment]\npython = "lever.py"', "environment.python cannot be 'lever.py': expected 'file.py:Name'"),
    ('[environment]\npython = "gone.py:Lever"', "environment.python: cannot load gone.py: there is no such file"),
    ('[environment]\npython = "script.py:Lever"', "environment.python: cannot load script.py: SystemExit"),
    ('[environment]\npython = "lever.py:Leaver"', "environment.python: lever.py has no class or function 'Leaver'"),
    ('[environment]\npython = "lever.py:seven"', "environment.python: lever.py:seven gave int, not a gymnasium.Env"),
    (OWN + "args = { costs = 1 }", "unexpected keyword argument 'costs'"),
    (OWN + 'rule = "lever.py:seven"', "environment.rule gave 7, and expected 0 to 1"),
    (OWN + 'rule = "lever.py:broken"', "rule failed: ZeroDivisionError: division by zero (lever.py, line 20)"),
    (OWN + "[[observations]]\nstates = 4", "observations[0].states cannot be 4: expected 3"),
]


@pytest.fixture(autouse=True)
def _beside_a_simulator(tmp_path):
    (tmp_path / "lever.py").write_text(LEVER)
    (tmp_path / "script.py").write_text("raise SystemExit(3)")


def build(path):
    return CliRunner().invoke(main, ["build", str(path), "--out", str(path.parent / "out")], catch_exceptions=False)


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_one_line_with_the_file_the_key_and_what_was_expected(text, message, problem_file):
    result = build(path := problem_file(text))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert result.stderr.startswith(f"Error: {path}")
    assert message in result.stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("span", ["[0, 1e-40]", "[1_000_000, 1_000_000.01]"])
def test_a_range_that_the_c_could_not_keep_is_refused(span, problem_file, trained):
    with pytest.raises(tinyrl_gen.InputError, match=r"'level' spans .* shift or rescale it"):
        trained(problem_file(LEVEL.replace('"level"\nrange = [0, 1]', f'"level"\nrange = {span}')))


def test_a_table_too_large_for_any_device_is_refused_with_its_size_and_a_way_out(problem_file):
    result = build(problem_file(BANDIT + "[[observations]]\nrange = [0, 1]\nbins = 1000\n" * 3))
    assert result.exit_code == 2
    assert "2,000,000,000 values (4,000,000,000 B)" in result.stderr
    assert "fewer bins" in result.stderr


@needs_arm
def test_a_table_too_large_for_the_budget_is_refused_with_its_size_and_a_way_out(problem_file):
    path = problem_file(LEVEL + 'bins = 500\n[device]\nram = "1K"')
    with pytest.raises(tinyrl_gen.CheckError, match=r"500 bins.* takes 2\d\d\d B of RAM.* 1024 B.*fewer bins"):
        tinyrl_gen.build(path, out=path.parent / "out")


def test_the_file_sets_options_and_the_command_line_overrides_them(problem_file, trained):
    path = problem_file(LEVEL + 'bins = 5\n[agent]\nkind = "table"\ndiscount = 0.5\n[device]\ntarget = "cortex-m4"')
    own, overridden = trained(path), trained(path, hidden="6", discount=0.75)
    assert (own.description, own.real_discount) == ("a table of 5 bins, with 2 actions", 0.5)
    assert (overridden.description, overridden.real_discount) == ("a 1-6-2 network", 0.75)
    assert own.deployment.target == overridden.deployment.target == "cortex-m4"


def test_the_simulator_is_found_beside_the_file_and_given_its_arguments_and_limit(problem_file):
    simulator = open_problem(problem_file(OWN + "args = { pays = 3 }\nepisode_limit = 7")).simulator
    assert simulator.play(lambda *_: 1, seed=0) == 21


def test_a_log_is_read_by_the_columns_and_action_names_given(problem_file, tmp_path):
    (tmp_path / "run.csv").write_text("volts,relay,score\n1.5,on,1\n2.5,off,0\n3.5,on,1\n")
    text = '[environment]\nlog = "run.csv"\ncolumns = { action = "relay", reward = "score" }\n'
    problem = open_problem(problem_file(text + '[actions]\nnames = ["on", "off"]\n[[observations]]\nunit = "V"'))
    assert (problem.log.actions.tolist(), problem.log.rewards.tolist()) == ([0, 1], [1, 0])
    assert [(sensor.name, sensor.unit) for sensor in problem.observation] == [("volts", "V")]


def test_a_maze_has_the_file_s_goal_unless_the_command_line_gives_one(problem_file, tmp_path):
    (tmp_path / "floor.txt").write_text("S..\n.#.\n...\n")
    path = problem_file('[environment]\nmaze = "floor.txt"\ngoal = [2, 1]')
    assert (open_problem(path).maze.goals, open_problem(path, ((0, 2),)).maze.goals) == ((7,), (2,))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_means_the_same(encoding, tmp_path):
    (path := tmp_path / "task.toml").write_text(LEVEL + 'unit = "°C"\n', encoding=encoding, newline="\r\n")
    assert open_problem(path).observation[0].unit == "°C"


def test_capitals_in_a_choice_and_no_break_spaces_do_not_matter(problem_file):
    text = LEVEL + '[agent]\nkind =\xa0"DQN"\n[device]\n\xa0target = "Cortex-M4"\noptimize = "Speed"'
    options = open_problem(problem_file(text)).options
    assert (options.agent, options.target, options.optimize) == ("dqn", "cortex-m4", "speed")


@pytest.mark.parametrize("name", EXAMPLES)
def test_init_writes_a_problem_that_opens_where_it_lands(name, tmp_path):
    result = CliRunner().invoke(main, ["init", name, "--out", str(tmp_path / "new")])
    assert sorted(result.stdout.splitlines()) == sorted(map(str, (tmp_path / "new").iterdir()))
    assert open_problem(tmp_path / "new" / f"{name}.toml").rule.__code__.co_filename.startswith(str(tmp_path))


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "thermostat.toml").write_text("mine")
    with pytest.raises(tinyrl_gen.InputError, match=r"thermostat\.toml already exists"):
        tinyrl_gen.init(out=tmp_path)
    assert (tmp_path / "thermostat.toml").read_text() == "mine"
    assert not (tmp_path / "room.py").exists()


def test_init_lists_the_examples_for_a_name_that_is_none(tmp_path):
    with pytest.raises(tinyrl_gen.InputError, match="choose from thermostat, solar, radio"):
        tinyrl_gen.init("toaster", tmp_path)
