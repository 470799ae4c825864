import io

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bayesat.solvers.circuit.node_file import END, write_lines


@given(st.lists(st.lists(st.integers(END + 1, -END - 1))))
@example([[END + 1, -END - 1, 0, 9, 10, -99, 100]] * 10_000)
def test_lines_are_spelt_as_python_spells_them(rows):
    file = io.BytesIO()
    write_lines(file, "D", np.array([each for row in rows for each in (*row, END)], np.int64))
    lines = [" ".join(["D", *map(str, row)]) + "\n" for row in rows]
    assert file.getvalue().decode() == "".join(lines)
