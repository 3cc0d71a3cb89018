"""Grids and tables as spreadsheets and NumPy save them."""

import numpy as np
import pytest
from support.builds import written
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.maze import read_maze
from tinyrl_gen.importers import read_model, read_observations


@pytest.mark.parametrize("form", [{}, {"delimiter": ","}, {"delimiter": ",", "fmt": "%.1f"}])
def test_a_maze_may_be_an_array_of_floats(form, tmp_path):
    np.savetxt(tmp_path / "maze.txt", [[0, 1, 0], [0, 0, 0]], **form)
    grid = read_maze(tmp_path / "maze.txt", [(0, 2)])
    assert (grid.width, grid.height, grid.blocked) == (3, 2, {1})


def test_a_bad_cell_does_not_make_a_title_of_a_mazes_row(tmp_path):
    with pytest.raises(InputError, match="line 1, column 3: 'NaN' is not a cell"):
        read_maze(written(tmp_path / "maze.txt", "S,NaN,1,0\n0,0,1,0\n1,0,0,G\n"))


def test_a_column_of_remarks_is_left_out(tmp_path):
    path = written(tmp_path / "q.csv", "left,right,remark\n0.5,1.5,checked\n2.5,3.5,\n")
    assert read_model(path).function.tolist() == read_observations(path).tolist() == [[0.5, 1.5], [2.5, 3.5]]


@pytest.mark.parametrize("ending", ["", ","])
def test_an_empty_last_column_is_noted(ending, tmp_path):
    model = read_model(written(tmp_path / "q.csv", f"0.5,1.5{ending}\n2.5,3.5{ending}\n"))
    assert any("last column is empty" in note for note in model.notes) == bool(ending)
