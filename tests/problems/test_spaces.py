"""Gymnasium's spaces and action masks, from the simulator through to the generated C."""

from itertools import product

import gymnasium
import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from support.c import run_main
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.catalog import open_problem


class Quiz(gymnasium.Env):
    """Shows a random observation, and pays for the action that `answer` gives for it."""

    def __init__(self, space, answer, actions=None):
        self.observation_space, self.action_space, self.answer = space, actions or Discrete(3), answer

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        return self.ask(), {}

    def step(self, action):
        reward = float(action == self.answer(self.shown))
        return self.ask(), reward, True, False, {}

    def ask(self):
        self.shown = self.observation_space.sample()
        return self.shown


class Menu(gymnasium.Env):
    """An action earns its own number. Action 2 is on offer half the time, which the observation does not show."""

    action_space = Discrete(3)

    def __init__(self, space):
        self.observation_space, self.shown = space, 0 if isinstance(space, Discrete) else np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.shown, self.offer()

    def step(self, action):
        assert self.mask[action], "a forbidden action was taken"
        return self.shown, float(action), False, False, self.offer()

    def offer(self):
        self.mask = np.array([1, 1, self.np_random.integers(2)], np.int8)
        return {"action_mask": self.mask}


class MenuByMethod(Menu):
    def offer(self):
        super().offer()
        return {}

    def action_masks(self):
        return self.mask


def decisions(model, conversions, cases):
    calls = (", ".join(map("task_obs_{}({})".format, conversions, case)) for case in cases)
    return run_main(model, "".join(f"show(task_policy((task_obs_t[]){{{call}}}));" for call in calls))


@pytest.mark.parametrize(
    ("space", "conversions", "values"),
    [
        (MultiDiscrete([3, 4], start=[-1, 10]), "0 1", [(-1, 0, 1), (10, 11, 12, 13)]),
        (MultiBinary([2, 2]), "0 1 2 3", [(0, 1)] * 4),
        (Tuple([Discrete(3, start=5), MultiBinary(2)]), "0 1 2", [(5, 6, 7), (0, 1), (0, 1)]),
        (Dict(mode=Discrete(3), doors=MultiBinary(2)), "mode doors_0 doors_1", [(0, 1, 2), (0, 1), (0, 1)]),
    ],
    ids=["MultiDiscrete", "MultiBinary", "Tuple", "Dict"],
)
def test_every_element_of_a_composite_space_reaches_the_c_in_order(space, conversions, values, trained):
    def answer(observation):
        parts = observation.values() if isinstance(observation, dict) else observation
        flat = np.concatenate([np.ravel(part) for part in parts])
        return int(flat @ [1, 2, 1, 1][: len(flat)]) % 3

    model, cases = trained(Quiz(space, answer), steps=2000), list(product(*values))
    assert model.function.kind == "table"
    assert decisions(model, conversions.split(), cases) == list(map(answer, cases))


@pytest.mark.parametrize("agent", ["table", "tiles", "dqn"])
def test_each_agent_learns_from_a_reading_beside_a_switch(agent, trained):
    space = Dict(volts=Box(0, 5, ()), switch=Discrete(2))
    env = Quiz(space, lambda seen: 2 if seen["switch"] else int(seen["volts"] > 2.5))
    model = trained(env, agent=agent, steps=4000, hidden="16" if agent == "dqn" else None)
    assert decisions(model, ["volts", "switch"], [(1000, 0), (4000, 0), (1000, 1), (4000, 1)]) == [0, 1, 2, 2]


@pytest.mark.parametrize("agent", ["table", "dqn"])
def test_states_and_actions_keep_numbers_that_do_not_start_at_0(agent, trained):
    env = Quiz(Discrete(3, start=300), lambda state: 301 - state, Discrete(3, start=-1))
    model = trained(env, agent=agent, steps=3000, hidden="8" if agent == "dqn" else None)
    assert run_main(model, "for (task_state_t s = 300; s <= 302; s++) show(task_policy(s));") == [1, 0, -1]


def test_entries_describe_the_parts_of_a_dict_by_name_in_any_order(problem_file):
    gymnasium.register("Parts-v0", lambda: Quiz(Dict(flow=Box(0, 9, ()), heat=Box(0, 9, ())), int))
    text = '[environment]\ngymnasium = "Parts-v0"\n[[observations]]\nname = "heat"\nunit = "W"\n[[observations]]'
    sensors = open_problem(problem_file(text)).observation
    assert [(sensor.name, sensor.unit) for sensor in sensors] == [("flow", ""), ("heat", "W")]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (Quiz(Text(4), len), "observations of type Text are not supported"),
        (Quiz(Discrete(2), int, MultiDiscrete([2, 2])), "the actions are MultiDiscrete"),
    ],
)
def test_a_space_that_cannot_be_learned_is_named(env, cause):
    with pytest.raises(tinyrl_gen.InputError, match=cause):
        open_problem(env)


@pytest.mark.parametrize(
    ("menu", "agent"), [(Menu, "table"), (MenuByMethod, "table"), (Menu, "tiles"), (MenuByMethod, "dqn")]
)
def test_masks_bind_acting_and_targets(menu, agent, trained):
    """A step earns 1.5 on average, so action 0 is worth 1.5 at discount 0.5. Targets without masks would make it 2."""
    space, obs = (Discrete(1), "0") if agent == "table" else (Box(-1, 1, (1,)), "(task_obs_t[]){task_obs_0(0)}")
    model = trained(menu(space), agent=agent, discount=0.5, steps=8000, hidden="8" if agent == "dqn" else None)
    body = f"""
        task_value_t values[TASK_ACTIONS];

        task_policy_values({obs}, values);
        show(values[0]);
        for (uint8_t mask = 0; mask < 8; mask++) show(task_policy_masked({obs}, &mask));
    """
    value, *choices = run_main(model, body)
    assert value / 2**model.value_fraction_bits == pytest.approx(1.5, abs=0.15)
    assert choices == [2, 0, 1, 1, 2, 2, 2, 2]


def test_an_agent_trained_with_masks_cannot_be_called_without_them(trained):
    code = "".join(c_files(trained(Menu(Discrete(1)), steps=500)).values())
    calls = ["policy", "act", "greedy", "learn"]
    assert [call for call in calls if f"task_{call}_masked(" in code and f"task_{call}(" not in code] == calls


def test_a_mask_of_the_wrong_length_is_named(trained):
    env = MenuByMethod(Discrete(1))
    env.action_masks = lambda: [True, False]
    with pytest.raises(tinyrl_gen.InputError, match=r"mask has shape \(2,\), for 3 actions"):
        trained(env)
