"""Mazes and logs as users bring them, with their right answers worked out independently."""

import random
from collections import deque
from itertools import pairwise, product

import gymnasium
import numpy as np

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))

# A maze is a dict from each open cell, (row, column), to the set of cells one move away.


def _around(cell):
    return [(cell[0] + down, cell[1] + right) for down, right in MOVES]


def _joined(side, doors):
    maze = {cell: set() for cell in product(range(side), repeat=2)}
    for one, other in doors:
        maze[one].add(other)
        maze[other].add(one)
    return maze


def carved(side, seed, loops=0):
    """Winding corridors from a depth-first search, with some more walls knocked out."""
    draws, left, path, doors = random.Random(seed), set(product(range(side), repeat=2)) - {(0, 0)}, [(0, 0)], []
    while path:
        if ways := [cell for cell in _around(path[-1]) if cell in left]:
            path.append(draws.choice(ways))
            left.remove(path[-1])
            doors.append(path[-2:])
        else:
            path.pop()
    inner = [(draws.randrange(1, side - 1), draws.randrange(1, side - 1)) for _ in range(loops)]
    return _joined(side, doors + [(cell, draws.choice(_around(cell))) for cell in inner])


def serpentine(side):
    """One path through every cell, down and up the columns in turn."""
    return _joined(side, pairwise((row, c) for c in range(side) for row in range(side)[:: -1 if c % 2 else 1]))


def scattered(side, seed, blocked=0.25):
    """Open ground with obstacles, none of them in the top row."""
    draws = random.Random(seed)
    cells = {cell for cell in product(range(side), repeat=2) if cell[0] == 0 or draws.random() >= blocked}
    return {cell: cells.intersection(_around(cell)) for cell in cells}


def micromouse_text(maze, side, marks):
    lines = []
    for row in range(side + 1):
        ways = [(maze.get((row, column), ()), column) for column in range(side)]
        lines.append("".join("o   " if (row - 1, c) in near else "o---" for near, c in ways) + "o")
        lines.append("".join(f"{'| '[(row, c - 1) in near]} {marks.get((row, c), ' ')} " for near, c in ways) + "|")
    return "\n".join(lines[:-1]) + "\n"


def grid_text(maze, side, marks, wall="#"):
    rows = ([marks.get((row, c), ".") if (row, c) in maze else wall for c in range(side)] for row in range(side))
    return "".join("".join(row) + "\n" for row in rows)


def map_text(maze, side):
    return f"type octile\nheight {side}\nwidth {side}\nmap\n" + grid_text(maze, side, {}, "@")


def distances(maze, goals):
    """Breadth-first search."""
    found, queue = dict.fromkeys(goals, 0), deque(goals)
    while queue:
        cell = queue.popleft()
        for near in maze[cell].difference(found):
            found[near] = found[cell] + 1
            queue.append(near)
    return found


def wrong_moves(maze, side, goals, policy):
    """The cells from which a goal can be reached, and the policy's move brings none closer."""
    far = distances(maze, goals)
    chosen = {cell: _around(cell)[policy(cell[0] * side + cell[1])] for cell in far if far[cell]}
    return [cell for cell, to in chosen.items() if to not in maze[cell] or far[to] != far[cell] - 1]


def csv_text(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def random_process(count, seed, states=12, actions=3, terminal=0, hidden=0.0, mean_reward=0.0):
    """Rows of state, action, reward, next state and done, from random play in a random stochastic problem.

    The last `terminal` states end an episode. A share of the actions is `hidden`: never taken in that state.
    """
    draws = np.random.default_rng(seed)
    successors = draws.integers(states, size=(states, actions, 4))
    successors[:, :, 0] = (np.arange(states)[:, None] + 1) % states
    rewards = draws.normal(mean_reward, 1, (states, actions)).tolist()
    allowed = [np.flatnonzero(row >= min(hidden, row.max())).tolist() for row in draws.random((states, actions))]
    successors, state, rows = successors.tolist(), 0, []
    for pick, way, noise in draws.random((count, 3)).tolist():
        action = allowed[state][int(pick * len(allowed[state]))]
        following = successors[state][action][int(4 * way)]
        done = following >= states - terminal
        rows.append((state, action, round(rewards[state][action] + 2 * noise - 1, 2), following, int(done)))
        state = 0 if done else following
    return rows


def value_iteration(rows, discount):
    """In floating point, on the log's own counts. An action that a state never shows is worth minus infinity."""
    states, actions, rewards, following, done = map(np.array, zip(*rows, strict=True))
    shape = (max(states.max(), following.max()) + 1, actions.max() + 1)
    visits, earned, leads = np.zeros(shape), np.zeros(shape), np.zeros((*shape, shape[0]))
    np.add.at(visits, (states, actions), 1)
    np.add.at(earned, (states, actions), rewards)
    np.add.at(leads, (states, actions, following), 1 - done)
    best, before = np.zeros(shape[0]), np.inf
    while abs(best - before).max() > 1e-9:
        values = np.where(visits, (earned + discount * leads @ best) / np.maximum(visits, 1), -np.inf)
        best, before = np.where(visits.any(axis=1), values.max(axis=1), 0), best
    return values


# Weights on the cart's position and speed and the pole's angle and spin, then the actions that replace the rule's
# at random, and how often they do.
CONTROLLERS = {
    "angle": ((0, 0, 1, 0), (), 0.0),
    "angle, 20% random": ((0, 0, 1, 0), (0, 1), 0.2),
    "spin": ((0, 0, 0, 1), (), 0.0),
    "spin, 30% random": ((0, 0, 0, 1), (0, 1), 0.3),
    "underdamped": ((0, 0, 1, 0.015), (), 0.0),
    "drifting": ((-0.05, -0.05, 1, 0.3), (), 0.0),
    "good, 25% right": ((0, 0, 1, 0.5), (1,), 0.25),
    "good, 60% random": ((0, 0, 1, 0.5), (0, 1), 0.6),
    "random": ((0, 0, 0, 0), (0, 1), 1.0),
}


def cartpole_log(controller, count, seed, next_columns=True):
    """The text of the log, and the controller's mean return in it."""
    (weights, slips, noise), env, draws = CONTROLLERS[controller], gymnasium.make("CartPole-v1"), random.Random(seed)
    seen, episode, ended_at, rows = env.reset(seed=seed)[0], 0, 0, []
    while len(rows) < count:
        action = draws.choice(slips) if draws.random() < noise else int(seen @ weights > 0)
        following, reward, terminated, truncated, _ = env.step(action)
        logged = following if next_columns else ()
        rows.append((episode, *seen, action, reward, *logged, int(terminated), int(truncated)))
        seen = following
        if terminated or truncated:
            seen, episode, ended_at = env.reset()[0], episode + 1, len(rows)
    names = ["x", "speed", "angle", "spin"]
    header = ["episode", *names, "action", "reward", *(f"next_{name}" for name in names if next_columns)]
    return csv_text(",".join([*header, "terminated", "truncated"]), rows), ended_at / episode


def cartpole_return(policy, episodes=30):
    env, total = gymnasium.make("CartPole-v1"), 0
    for seed in range(episodes):
        seen, ended = env.reset(seed=seed)[0], ()
        while not any(ended):
            seen, reward, *ended, _ = env.step(policy(seen))
            total += reward
    return total / episodes
