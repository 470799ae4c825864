import signal
import subprocess
import sys

import numpy as np
import pytest
from llvmlite.binding import ExecutionEngine

from bayesat.encoders.simplify import simplify
from bayesat.models.jit import kernel
from tests.medium import complete_field


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_an_interrupt_inside_a_kernel_is_a_keyboard_interrupt():
    graph, possible = complete_field(0, 100).graph, np.ones(200, bool)
    simplify(graph, possible)

    def until_interrupted():
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        while True:
            simplify(graph, possible)

    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(30):
            with pytest.raises(KeyboardInterrupt):
                until_interrupted()
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_ctrl_c_is_not_lost_in_a_callback_from_llvm(monkeypatch):
    find = ExecutionEngine._find_module_ptr

    def interrupted(engine, module):
        signal.raise_signal(signal.SIGINT)
        return find(engine, module)

    @kernel
    def doubled(number):
        return 2 * number

    monkeypatch.setattr(ExecutionEngine, "_find_module_ptr", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            doubled(2)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert doubled(2) == 4


def test_cached_kernels_load_without_the_compiler():
    script = (
        "import sys, bayesat; bayesat.Engine(bayesat.example('asia')).marginals(); "
        "print('numba.np.linalg' in sys.modules)"
    )
    _, warm = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert warm.strip() == "False"


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("marginals asia", "0.055"),
        ("probability asia lung=yes", "0.055"),
        ("mpe asia -k 2", "0.290362"),
        ("map asia -v smoke -e lung=yes", "weight 0.05 "),
        ("sample asia -n 100 -e lung=yes", "asia,"),
        ("learn ab.csv", "optimal"),
        ("fit asia ab.csv -o out.bif", ""),
    ],
)
def test_a_small_command_does_without_numba_and_pandas(command, answer, tmp_path):
    row = ",".join(["{0}"] * 8) + "\n"
    header = "asia,tub,smoke,lung,bronc,either,xray,dysp\n"
    (tmp_path / "ab.csv").write_text(header + (row.format("yes") + row.format("no")) * 9)
    arguments = [sys.executable, "-X", "importtime", "-m", "bayesat", *command.split()]
    process = subprocess.run(arguments, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert answer in process.stdout
    assert "numpy" in process.stderr
    assert "numba" not in process.stderr
    assert "pandas" not in process.stderr


def test_the_cache_notices_an_edit_in_another_file(tmp_path):
    imports = "from bayesat.models.jit import inner_loop, kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{imports}from inner import STEP, scaled\n"
        "@kernel\ndef answer(n):\n    return scaled(n) + STEP\nprint(answer(10))"
    )
    for factor, step in (2, 1), (3, 1), (3, 5):
        inner = f"{imports}STEP = {step}\n@inner_loop\ndef scaled(n):\n    return {factor} * n"
        (tmp_path / "inner.py").write_text(inner)
        printed = subprocess.check_output([sys.executable, "-B", "outer.py"], cwd=tmp_path)
        assert int(printed) == 10 * factor + step
