"""Long runs on extreme inputs, under UBSan and ASan."""

import pytest
from support.c import run_main
from support.models import ASSORTED
from tinyrl_gen.model import Discrete

KINDS = [
    "table with built-in masks and holds",
    "bins and edges",
    "tiles",
    "tiles with edges, masks and replay",
    "network",
    "network with run-time masks and target weights",
    "deep one-hot network",
]

# Inputs are wild for a while, and then stuck at one extreme, which drives the weights to their limits.
INPUTS = """
    static uint32_t draw(void)
    {
        static uint64_t state;
        state = state * 6364136223846793005u + 1u;
        return (uint32_t)(state >> 32);
    }

    static int16_t extreme(void)
    {
        static const int16_t ends[] = {INT16_MIN, -INT16_MAX, INT16_MAX, INT16_MAX, 0};
        return draw() % 2 ? ends[draw() % 5] : (int16_t)((int16_t)draw() >> draw() % 8);
    }
"""


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        *((kind, 50_000) for kind in KINDS),
        *((kind, 30_000) for kind in ("binary planes", "reduced frames with replay")),
        *(pytest.param(kind, 10_000_000, marks=pytest.mark.heavy) for kind in KINDS),
    ],
)
def test_nothing_overflows_and_every_action_is_in_range(kind, steps):
    model = ASSORTED[kind]
    if isinstance(model.observation, Discrete):
        declare, observe = "agent_state_t obs = 0, next = 0;", "obs = next; next = draw() % (AGENT_STATES + 1);"
    else:
        declare = "agent_obs_t obs[AGENT_OBS_SIZE], next[AGENT_OBS_SIZE] = {0};"
        observe = "for (int i = 0; i < AGENT_OBS_SIZE; i++) { obs[i] = next[i]; next[i] = extreme(); }"
    masked, mask = ("_masked", ", &allowed") if model.runtime_masks else ("", "")
    lowest, highest, largest_weight = run_main(
        model,
        f"""
        {declare}
        agent_reward_t reward = 0;
        int lowest = INT16_MAX, highest = INT16_MIN, largest_weight = 0;
        agent_init_blank(&learner, 1);
        for (long step = 0; step < {steps}; step++) {{
            const bool stuck = step % 4096 >= 3072;
            const uint8_t allowed = (uint8_t)draw();
            if (step % 4096 == 0) {{
                for (int i = 0; i < AGENT_WEIGHTS; i++)
                    largest_weight = learner.weights[i] > largest_weight ? learner.weights[i] : largest_weight;
                agent_set_learning_rate(&learner, (uint8_t)(step / 4096 % 17));
                agent_set_exploration(&learner, (uint16_t)(draw() % 1100));
            }}
            if (!stuck) {{ {observe} reward = extreme(); }}
            const agent_action_t action = agent_act{masked}(&learner, obs{mask});
            lowest = action < lowest ? action : lowest;
            highest = action > highest ? action : highest;
            agent_learn{masked}(&learner, obs, draw() % 64 ? action : (agent_action_t)draw(), reward,
                stuck ? obs : next, stuck || draw() % 8 ? AGENT_RUNNING : (agent_outcome_t)(draw() % 3){mask});
        }}
        show(lowest); show(highest); show(largest_weight);
        """,
        before=INPUTS,
    )
    assert model.actions.first <= lowest < highest <= model.actions.last
    assert largest_weight > 16_000
