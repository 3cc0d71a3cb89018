"""Logs are read as devices write them and spreadsheets save them."""

import numpy as np
import pytest
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.log import Columns, read_log
from tinyrl_gen.model import Discrete, Outcome

RUNNING, TERMINATED, TRUNCATED = Outcome.RUNNING, Outcome.TERMINATED, Outcome.TRUNCATED
HEADER = "x,v,action,reward,done\n"
ROWS = "0.5,1.125,left,-1,false\n0.25,2,right,0.5,true\n1.5,3,left,2,false\n2.5,4,left,0,false\n"


@pytest.fixture
def read(tmp_path):
    def read(text, action_names=(), encoding="utf-8", **columns):
        path = tmp_path / "log.csv"
        path.write_bytes(text.encode(encoding))
        return read_log(path, Columns(**columns), action_names)

    return read


def steps(log):
    arrays = (log.seen, log.actions, log.rewards, log.following, log.outcomes)
    return list(zip(*(array.tolist() for array in arrays), strict=True))


def contents(log):
    return steps(log), log.states, log.observation_names, log.action_space, log.action_names


def test_integers_keep_their_numbers(read):
    log = read("s,a,r,sp\n1,1,0.5,2\n2,3,-1,5\n")
    assert steps(log) == [(1, 1, 0.5, 2, RUNNING), (2, 3, -1, 5, TRUNCATED)]
    assert (log.states, log.action_space, log.action_names) == (Discrete(5, 1), Discrete(3, 1), ())


def test_a_jump_between_rows_truncates(read):
    assert read("s,a,r,sp\n0,0,0,1\n2,0,0,3\n3,0,0,0\n").outcomes.tolist() == [TRUNCATED, RUNNING, TRUNCATED]


@pytest.mark.parametrize(
    "header",
    [
        "state,action,reward,next_state",
        "s,a,r,s'",
        "s,a,r,s_next",
        "state,act,rew,state2",
        "s1,a,r,s2",
        "s_t,a_t,r_t,s_{t+1}",
        "CurrentState,Action,Reward,NewState",
        "prev_state,action,reward,state",
        "obs,action,reward (points),next_observation",
        "room,action,reward,next_room",
        "room,action,reward,next_state",
        "# s,a,r,ns",
    ],
)
def test_names_for_one_observation(read, header):
    assert steps(read(f"{header}\n1,0,0.5,2\n")) == [(1, 0, 0.5, 2, TRUNCATED)]


@pytest.mark.parametrize(
    "header",
    [
        "s0,s1,a,r,ns0,ns1",
        "s1,s2,a,r,sp1,sp2",
        "obs_0,obs_1,action,reward,next_obs_0,next_obs_1",
        "obs[0],obs[1],action,reward,obs_0_next,obs_1_next",
        "x,y,a,r,x',y'",
        "x,y,a,r,nx,ny",
        "x1,y1,a,r,x2,y2",
        "r,a,action,reward,next_r,next_a",
    ],
)
def test_names_for_several_observations(read, header):
    log = read(f"{header}\n1,2,0,0.5,3,4\n")
    assert steps(log) == [([1, 2], 0, 0.5, [3, 4], TRUNCATED)]
    assert (log.seen.dtype, log.states) == (np.float32, None)


@pytest.mark.parametrize("form", ['"[{}, {}]"', "[ {}  {} ]", '"({}, {})"', '"[np.float32({}),\n np.float32({})]"'])
@pytest.mark.parametrize("name", ["state", "place"])
def test_a_cell_may_hold_a_list_of_observations(read, form, name):
    one, two = form.format(1.5, -2), form.format(3, "4e-1")
    log = read(f"{name},action,reward,next_{name},done\n{two},0,1,None,1\n{one},0,1,{two},0\n")
    assert log.observation_names == (f"{name}_0", f"{name}_1")
    assert [log.seen[1].tolist(), log.following[1].tolist()] == [[1.5, -2], pytest.approx([3, 0.4])]


def test_words_in_brackets_are_names(read):
    assert read("s,a,r\n[idle],0,0\n[busy],0,0").state_names == ("[busy]", "[idle]")


def test_next_columns_are_matched_by_name_not_order(read):
    assert read("x,y,a,r,next_y,next_x\n1,2,0,0,4,3\n").following.tolist() == [[3, 4]]


def test_clocks_counters_and_free_text_are_not_observations(read):
    rows = "0,10:00,5,20.5,1.5,true,ok,0,1\n1,10:01,6,21.5,2.5,false,hm,0,1\n2,10:02,7,21,3,true,ok,0,1\n"
    log = read(",clock,n,T,Lux (lx),door,remark,action,reward\n" + rows)
    assert log.observation_names == ("t", "lux (lx)", "door")
    assert log.seen.tolist() == [[20.5, 1.5, 1], [21.5, 2.5, 0]]


def test_nor_are_dates_or_a_learners_own_records(read):
    rows = "10.03.2026,2026-03-10,1.5,0,1,0.3,0.1\n" * 2
    assert read("day,when,x,action,reward,Q_value,TD error\n" + rows).observation_names == ("x",)


def test_the_problem_file_maps_columns(read):
    log = read("LUX,idx,PWM,gain\n1.5,0,10,1\n2.5,1,0,2\n", observations=("idx",), action="pwm", reward="Gain")
    assert steps(log) == [(0, 10, 1, 1, TRUNCATED)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s,a,r\n0,0,1\n1,0,2\n2,0,3", [(0, 1, RUNNING), (1, 2, TRUNCATED)]),
        ("s,a,r,done\n0,0,1,no\n1,0,2,yes\n2,0,3,no", [(0, 1, RUNNING), (1, 1, TERMINATED)]),
        ("s,a,r,timeout\n0,0,1,0\n1,0,2,1\n2,0,3,0\n3,0,0,0", [(0, 1, TRUNCATED), (2, 3, TRUNCATED)]),
        ("ep,s,a,r\n1,0,0,1\n1,1,0,2\n2,1,0,3\n2,3,0,0", [(0, 1, TRUNCATED), (1, 3, TRUNCATED)]),
        ("step,s,a,r\n0,0,0,1\n1,1,0,2\n0,2,0,3\n1,3,0,0", [(0, 1, TRUNCATED), (2, 3, TRUNCATED)]),
        ("s,a,r\n0,0,1\n1,,\n2,0,1\n3,,", [(0, 1, TRUNCATED), (2, 3, TRUNCATED)]),
        ("s,a,r,done\n0,0,1,1\n1,,,\n2,0,1,0\n3,,,1", [(0, 1, TERMINATED), (2, 3, TERMINATED)]),
        ("s,a,r,sp,d\n1,0,1,2,0\n2,0,1,,1", [(1, 2, RUNNING), (2, 2, TERMINATED)]),
        ("s,a,r,sp,done,truncated\n0,0,1,1,1,1\n1,0,1,2,1,0", [(0, 1, TRUNCATED), (1, 2, TERMINATED)]),
        ("s,a,r,sp,terminated,truncated\n0,0,1,1,1,1", [(0, 1, TERMINATED)]),
        ("run,s,a,r,sp\nA,0,0,1,1\nB,1,0,1,2", [(0, 1, TRUNCATED), (1, 2, TRUNCATED)]),
    ],
)
def test_where_episodes_end(read, text, expected):
    assert [(seen, following, outcome) for seen, _, _, following, outcome in steps(read(text))] == expected


def test_named_actions_are_sorted_or_follow_the_given_order(read):
    text = "s,a,r,sp\n0,Off,0,0\n0,HEAT,0,0\n0,off ,0,0\n"
    assert (read(text).action_names, read(text).actions.tolist()) == (("heat", "off"), [1, 0, 1])
    ordered = read(text, ["off", "cool", "Heat"])
    assert (ordered.actions.tolist(), ordered.action_space) == ([0, 2, 0], Discrete(3))
    with pytest.raises(InputError, match=r"line 3, column 2 \(a\): unexpected 'heat': write one of off, cool"):
        read(text, ["off", "cool"])


def test_fractional_actions_are_named_in_order_of_size(read):
    log = read("s,a,r,sp\n0,10,0,0\n0,2.50,0,0\n0,-0.5,0,0\n")
    assert (log.action_names, log.actions.tolist()) == (("-0.5", "2.5", "10"), [2, 1, 0])


def test_named_states_are_numbered_in_sorted_order(read):
    log = read("state,action,reward,next_state\nWarm,0,0,cold\ncold,0,0,hot\n")
    assert (log.state_names, log.seen.tolist(), log.following.tolist()) == (("cold", "hot", "warm"), [2, 0], [0, 1])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: " " + text.replace(",", "   ").replace("\n", " \n "),
        lambda text: text.replace(",", " , "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\n\n,,,,\n"),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace("-", "\N{MINUS SIGN}"),
        lambda text: text.replace("left", "\x1b[1mleft\x1b[0m", 1),
        lambda text: "Log of state, action, reward\n# firmware 1.2\n" + text + "# end\n",
        lambda text: "Boot\n" + text.replace("true\n", "true\nBoot\n" + HEADER),
        lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"',
        str.upper,
    ],
)
def test_the_way_a_log_is_saved_changes_nothing(read, saved):
    assert contents(read(saved(HEADER + ROWS))) == contents(read(HEADER + ROWS))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_windows_encodings(read, encoding):
    assert read("Temp °C,a,r\n1.5,0,0\n2,0,0\n", encoding=encoding).observation_names == ("temp °c",)


@pytest.mark.parametrize("cell", ["", "oops", "NaN", "inf", "1e39", "#DIV/0!"])
@pytest.mark.parametrize("column", range(5))
def test_a_bad_cell_is_reported_with_its_line_and_column(read, cell, column):
    bad = ",".join(cell if index == column else "0" for index in range(5))
    with pytest.raises(InputError, match=f"line 1504, column {column + 1} "):
        read("Title\ns,a,r,sp,done\n\n" + "0,0,0,0,0\n" * 1500 + bad)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lux,pwm,reward\n1,2,3", "no action column. The columns are lux, pwm, reward"),
        ("s,a\n1,2", "no reward column"),
        ("time,a,r\n1,2,3", "no state or observation column"),
        ("s0,s1,a,r,ns0\n1,2,0,0,3", "2 observation columns but 1 for the next"),
        ("s,action,Action,r\n1,2,3,4", "line 1, column 3 .*means the same as column 2"),
        ("s,a,r\n0,0,0,5\n0,0,1", "line 2, column 4: this row has 4 cells"),
        ("s,a,r\n0,0,1\n0,0", "line 3, column 3 .*empty"),
        ('s,a,r\n0,"0,1\n0,0,1', "line 2, column 2 .*never closed"),
        ('s,a,r,note\n0,0,1,"hm\n0,0,1,ok', "line 2, column 4 .*never closed"),
        ('s,a,r\n0,0,0.5\n0,0,"1,500"', "line 3, column 3 .*decimal or thousands"),
        ("s;a;r\n0;0;0,5\n0;0;1.500", "line 3, column 3 .*decimal or thousands"),
        ('x,lux,a,r\n0,"1,200.5",0,0\n0,"1,300.5",0,0', "line 2, column 2 .*unexpected '1,200.5'"),
        ("x,temp,a,r\n0,21.5 °C,0,0\n0,22 °C,0,0", "line 2, column 2 .*unexpected '21.5 °c'"),
        ("s,a,r\n[1 2],0,1\n[1 2],0,1\n[1],0,1", "line 4, column 1 .*not a list of 2"),
        ("s,a,r\n[1 2],0,1\n[1 oops],0,1", "line 3, column 1 .*unexpected 'oops'"),
        ("s,a,r\n(1.5),0,1\n(2.5),0,1\n3.5,0,1", "line 4, column 1 .*not a list of 1"),
        ("s,a,r,sp\n[1 2],0,1,[1 2 3]", "line 2, column 4 .*has 2 numbers and the next has 3"),
        ("s,a,r\n0,0,1\n1,0,1\n1000000,0,1", "line 4, column 1 .*at most 1,000,000"),
        ("s,a,r\n0,0,1\n1,1,1\n1,4096,1", "line 4, column 2 .*at most 4,096"),
        ("episode,s,a,r\n1,0,0,1\n2,0,0,1", "no step whose next state is known"),
        ("s,a,r\n", "no rows"),
        ("", "holds no table"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_no_row_of_a_long_log_is_lost(read):
    log = read("s,a,r\r\n" + "".join(f"{state},0,0\r\n" for state in range(20_001)))
    assert log.seen.tolist() == list(range(20_000))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_accent_at_the_end_of_a_long_log_is_read(read, encoding):
    rows = f"0,off,0,{'x' * 10_000}\n" * 1100
    assert read(f"s,a,r,note\n{rows}0,été,0,\n0,off,0,", encoding=encoding).action_names == ("off", "été")
