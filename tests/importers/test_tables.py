"""Q-tables and observations, as people save them."""

import numpy as np
import pytest
from support.frameworks import import_refusal
from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import read_model, read_observations

TABLE = [[0.5, -1.25, 0], [2, 0, 3.5], [0, 0, 0], [1e-3, 7, -8]]
ROWS = ["0.5,-1.25,0", "2,0,3.5", "0,0,0", "1e-3,7,-8"]
PLAIN = "\n".join(ROWS)


def labelled(header, *labels):
    return "\n".join([header, *(f"{label},{row}" for label, row in zip(labels, ROWS, strict=True))])


def written(text, folder):
    (path := folder / "table.csv").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", ",\r\n\r\n"),
        "left,right,stay\n" + PLAIN,
        "0,1,2\n" + PLAIN,
        "Q-table of run 7\n\nleft,right,stay\n" + PLAIN,
        "Trained,2024\n" + PLAIN,
        "# left right stay\n" + PLAIN.replace(",", "  "),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        labelled(",0,1,2", 0, 1, 2, 3),
        labelled("state,0,1,2", 1, 2, 3, 4),
        labelled("cell,a,b,c", 0, 1, 2, 3),
        labelled("", 0, 1, 2, 3),
        labelled("State,a,b,c", "cold", "cool", "warm", "hot"),
        labelled("row,col,a,b,c", "0,0", "0,1", "1,0", "1,1"),
        labelled(",a,b,c", *(f'"({row}, {column})"' for row in (0, 1) for column in (0, 1))),
        "state,a,b,c\n" + "\n".join(f"s{state},{ROWS[state]}" for state in (2, 0, 3, 1)),
        "a,b,c,state\n" + "\n".join(f"{row},{state}" for state, row in enumerate(ROWS)),
        labelled("a,b,c", *(f'"{state}"' for state in (1, 2, 3, 4))),
        "state,action,q\n" + "\n".join(f"{s},{a},{TABLE[s][a]}" for a in range(3) for s in range(4)),
    ],
)
def test_a_table_in_csv(text, tmp_path):
    assert read_model(written(text, tmp_path)).function.tolist() == TABLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("3.5", "-inf"), "line 2, column 3: unexpected '-inf'"),
        (PLAIN.replace("0.5", "nan"), "line 1, column 1"),
        (PLAIN.replace("-1.25", "oops"), "line 1, column 2"),
        (PLAIN.replace("2,0,", "2,,"), "line 2, column 2: the cell is empty"),
        ("a,b,c,d\n" + PLAIN.replace("\n", ",\n"), "line 2, column 4 (d)"),
        (PLAIN + "\n1,2", "line 5"),
        (labelled("state,a,b,c", 0, 1, 2, 5), "gaps or repeats"),
        ("0,1,2\n5,6,7\n1,1,1", "may be a header"),
        ("state,action,reward\n0,1,0.5\n1,0,0.5", "looks like a log"),
        ("Dear reader,\nthis is prose.", "no table of numbers"),
        ("1.5\n2.5", "no Q-table"),
    ],
)
def test_a_doubtful_csv_is_refused(text, cause, tmp_path):
    assert cause in import_refusal(written(text, tmp_path))


def test_more_axes_are_flattened_in_c_order(tmp_path):
    np.save(tmp_path / "q.npy", values := np.asfortranarray(np.reshape(TABLE, (2, 2, 3)), ">f8"))
    np.savez(tmp_path / "q.npz", q_table=values)
    for source in (tmp_path / "q.npy", tmp_path / "q.npz", values):
        found = read_model(source)
        assert found.function.tolist() == TABLE
        assert "flattened" in found.notes[0]


def test_a_value_that_is_not_finite_is_placed():
    assert "action 1 in state 0 is -inf" in import_refusal(np.array([[0, -np.inf]]))


def test_observations(tmp_path):
    np.save(tmp_path / "seen.npy", TABLE)
    np.savez(tmp_path / "seen.npz", TABLE)
    for path in (tmp_path / "seen.npy", tmp_path / "seen.npz", written(labelled(",x,y,z", 0, 1, 2, 3), tmp_path)):
        assert read_observations(path).tolist() == TABLE
    assert read_observations(TABLE).tolist() == TABLE
    with pytest.raises(InputError, match="one shape"):
        read_observations([[1, 2], [3]])
    assert read_observations(written("state\n0\n1\n2", tmp_path)).tolist() == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ([np.zeros((0, 4))], "no observations"),
        ([[[1], [np.nan]]], "observation 1 holds NaN"),
        ([np.array([{}])], "pickled"),
        ([TABLE, TABLE], "2 arrays"),
    ],
)
def test_bad_observations_are_refused(arrays, cause, tmp_path):
    np.savez(tmp_path / "seen.npz", *arrays)
    with pytest.raises(InputError, match=cause):
        read_observations(tmp_path / "seen.npz")
