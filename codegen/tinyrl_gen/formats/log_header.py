"""Which column of a log is which, from the names that people give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.cells import is_counting, is_measured, list_length
from tinyrl_gen.formats.sheet import Sheet
from tinyrl_gen.schema import Schema

LONGEST_NAME = 200  # characters that are compared

# Names are compared as `key` gives them. The earlier one wins: beside `action`, `a` is an acceleration.
NAMES = {
    "action": "action actions actionid actionidx actionindex actionname actiontaken act a command cmd move",
    "reward": "reward rewards stepreward rew rwd r",
    "terminated": "terminated terminal terminals termination terminations isterminal isterminated term",
    "truncated": "truncated truncation truncations istruncated trunc timeout timeouts timelimittruncated",
    "done": "done dones isdone episodedone",
    "episode": "episode episodes episodeid episodeidx episodeindex episodeno episodenumber episodenum ep epid",
    "run": "run runid trial trajectory trajectoryid traj",
    "step": "step steps timestep",
}
STATE = re.compile(r"(n?)(?:observations?|states?|obs|s|o)(?:idx|index|id)?(p?)(\d*)")
LATER = re.compile(r"next|prime|^new|new$|after$")
EARLIER = re.compile(r"^(current|curr?|previous|prev|old)|before$")
BOOKKEEPING = re.compile(
    r"|id|idx|index|unnamed\d*|(total|global|episode)steps?|step(id|idx|no|count)|epsilon|seed|notes?|comments?|info"
    r"|(date|time|timestamp|datetime|uptime|elapsed|millis|micros|epoch|unixtime)(s|ms|us|ns|sec|seconds|utc)?"
    r"|.*(reward|return).*|(next)?action.*|q(val|value)s?\d*|maxq|qmax|tderror|learningrate"
)
# These are observations unless they count up: T is a temperature as often as a time.
COUNTER = re.compile(r"[tink]|t?[mu]?s|seconds?|no|nr|row|line|sample|seq|count|counter|frame|iter|iteration|ticks?")


class Columns(Schema):
    """Names from the problem file. Whatever is left unset is found from the header."""

    observations: tuple[str, ...] = ()
    next_observations: tuple[str, ...] = ()
    action: str | None = None
    reward: str | None = None
    terminated: str | None = None
    truncated: str | None = None
    episode: str | None = None

    def roles(self) -> dict[str, str]:
        return {role: name for role, name in self if isinstance(name, str)}

    def is_known(self, name: str) -> bool:
        return key(name) in self._keys or _is_state(name)

    @cached_property
    def _keys(self) -> set[str]:
        given = [*self.observations, *self.next_observations, *self.roles().values()]
        return {*map(key, given), *" ".join(NAMES.values()).split()}


@dataclass(frozen=True)
class Layout:
    """Positions in the header."""

    roles: dict[str, int]  # by the keys of NAMES; action and reward are always there
    observations: list[int]
    next_observations: list[int]  # one for each observation, or none


@lru_cache(4096)
def key(name: str) -> str:
    """A name without its case, punctuation and unit."""
    name = re.sub(r"[_({\[]+t(\+1|p?1)[)}\]]?$|['\u2019\u2032]", "next", name[:LONGEST_NAME].lower())
    return re.sub(r"_t$|[(\[][^\d)\]][^)\]]*[)\]]|[\W_]", "", name)


def find_layout(sheet: Sheet, given: Columns) -> Layout:
    roles = {role: _position(sheet, name) for role, name in given.roles().items()}
    observations = [_position(sheet, name) for name in given.observations]
    following = [_position(sheet, name) for name in given.next_observations]
    named = [*roles.values(), *observations, *following]
    if twice := [index for index in named if named.count(index) > 1]:
        raise InputError(f"the problem file gives the column {sheet.header[twice[0]]} two jobs: give it one")
    free = {index: name for index, name in enumerate(sheet.header) if index not in named}
    for role, names in NAMES.items():
        if role == "done" and key(sheet.header[roles["action"]]) == "a":
            names += " d"  # as in s,a,r,s2,d; elsewhere it is a distance
        if role not in roles and (index := _first_named(sheet, free, names.split())) is not None:
            roles[role] = index
            del free[index]
        if role in ("action", "reward") and role not in roles:
            raise _missing(sheet, f"no {role} column")
    if not (first := next(sheet.batches(), None)):
        raise InputError(f"{sheet.path} has a header and no rows: log some steps first")

    successors = {
        index: later
        for index in observations or free
        for later in free
        if later != index and _follows(sheet.header[index], free[later], index < roles["action"] < later)
    }
    observations = observations or _observations(sheet, free, successors, first.columns)
    following = following or [successors[index] for index in observations if index in successors]
    if not following:
        following = [index for index, name in free.items() if _is_state(name) and _parse(name)[1]]
    if following and len(following) != len(observations):
        raise _missing(sheet, f"{len(observations)} observation columns but {len(following)} for the next observation")
    return Layout(roles, observations, following)


def _observations(
    sheet: Sheet, free: dict[int, str], successors: dict[int, int], sample: Sequence[Sequence[str]]
) -> list[int]:
    present = [index for index, name in free.items() if index not in successors.values() and not _parse(name)[1]]
    if known := [index for index in present if index in successors or _is_state(free[index])]:
        _refuse_twins(sheet, [(index, _parse(free[index])[0]) for index in known])
        return known
    others = [index for index in present if any(sample[index]) and not _is_bookkeeping(free[index], sample[index])]
    if measured := [index for index in others if is_measured(sample[index]) or list_length(sample[index])]:
        return measured
    if len(others) != 1:
        raise _missing(sheet, "no state or observation column")
    return others


def _is_bookkeeping(name: str, cells: Sequence[str]) -> bool:
    return bool(BOOKKEEPING.fullmatch(key(name)) or (COUNTER.fullmatch(key(name)) and is_counting(cells)))


def _parse(name: str) -> tuple[str, bool]:
    """What a column measures, and whether it does so after the step. obs_2 and state2 both measure s2."""
    quantity, later = LATER.subn("", key(name))
    if state := STATE.fullmatch(EARLIER.sub("", quantity)):
        return "s" + state[3], bool(later or state[1] or state[2])
    return quantity, bool(later)


def _is_state(name: str) -> bool:
    return re.fullmatch(r"s\d*", _parse(name)[0]) is not None and key(name) not in ("no", "op", "nop")


def _follows(name: str, other: str, across_action: bool) -> bool:
    """Whether `other` is `name` after the step. x2 or nx says so only from the far side of the action."""
    quantity, is_later = _parse(name)
    other_quantity, other_is_later = _parse(other)
    if is_later or BOOKKEEPING.fullmatch(key(name)):
        return False
    if other_quantity in (quantity, EARLIER.sub("", quantity)):
        return other_is_later or across_action
    if (quantity, other_quantity) == ("s", "s2"):
        return True
    numbered = re.sub(r"(?<=\D)[01]$", lambda digit: str(int(digit[0]) + 1), quantity)
    hints = (f"n{quantity}", f"{quantity}p", f"{quantity}2", numbered)
    return across_action and not other_is_later and other_quantity in hints


def _position(sheet: Sheet, name: str) -> int:
    exact = [index for index, found in enumerate(sheet.header) if found.lower() == name.lower()]
    position = exact[0] if len(exact) == 1 else _first_named(sheet, dict(enumerate(sheet.header)), [key(name)])
    if position is None:
        raise _missing(sheet, f"no column {name!r}")
    return position


def _first_named(sheet: Sheet, free: dict[int, str], names: Sequence[str]) -> int | None:
    for wanted in names:
        if found := [index for index, name in free.items() if key(name) == wanted]:
            _refuse_twins(sheet, [(index, wanted) for index in found])
            return found[0]
    return None


def _refuse_twins(sheet: Sheet, meanings: list[tuple[int, str]]) -> None:
    first: dict[str, int] = {}
    for index, meaning in meanings:
        if (twin := first.setdefault(meaning, index)) != index:
            problem = f"this name means the same as column {twin + 1} ({sheet.header[twin]}): rename one"
            raise sheet.error(sheet.header_line, index, problem)


def _missing(sheet: Sheet, what: str) -> InputError:
    columns = ", ".join(name for name in sheet.header if name)
    remedy = "name them in a header such as state,action,reward,next_state, or map them in a problem file"
    return InputError(f"{sheet.path}: found {what}. The columns are {columns}: {remedy}")
