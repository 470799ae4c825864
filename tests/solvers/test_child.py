import math
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from bayesat import Engine, Factor, LimitExceeded, MarkovRandomField, SolverError
from bayesat.encoders.budget import Budget
from bayesat.solvers.child import run_command, run_function


@pytest.fixture(autouse=True)
def _no_child_is_left():
    before = psutil.Process().children(recursive=True)
    yield
    assert set(psutil.Process().children(recursive=True)) <= set(before)


def test_a_users_files_do_not_shadow_the_childs_imports(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    assert run_function("it", math.comb, (5, 2), Budget()) == 10


@pytest.mark.parametrize(("function", "arguments"), [(os.abort, ()), (os._exit, (0,))])
def test_a_crash_or_exit_is_an_error_and_not_an_answer(function, arguments):
    with pytest.raises(SolverError):
        run_function("it", function, arguments, Budget())


def test_the_time_limit_ends_a_child():
    with pytest.raises(LimitExceeded, match="time limit"):
        run_function("it", time.sleep, (600,), Budget(time_limit=0.3))


def test_the_memory_limit_ends_a_child():
    hog = [sys.executable, "-c", "import time; kept = b'x' * 200_000_000; time.sleep(600)"]
    with pytest.raises(LimitExceeded, match="memory limit"):
        run_command("it", hog, Budget(memory_limit=1e8, time_limit=60))


def test_pysdd_takes_a_model_without_variables():
    field = MarkovRandomField({}, [Factor([], 2.5)])
    assert Engine(field, solver="pysdd").partition() == pytest.approx(2.5)


def test_pysdd_takes_a_chain_deeper_than_the_default_stack():
    length = 40_000
    factors = [Factor([v, v + 1], [1, 1, 0, 1]) for v in range(length - 1)]
    field = MarkovRandomField(dict.fromkeys(range(length), 2), factors)
    assert Engine(field, solver="pysdd").partition() == pytest.approx(length + 1)


def test_a_command_gets_its_input_and_may_end_with_a_listed_code():
    shout = [sys.executable, "-c", "import sys; print(input().upper(), end=''); sys.exit(10)"]
    assert run_command("it", shout, Budget(), stdin=b"sat", exit_codes=(10, 20)) == b"SAT"


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(SolverError, match="the counter cannot be run"):
        run_command("the counter", [str(tmp_path / "absent")], Budget())


_BUSY = """
import os, pathlib, tempfile, time
pathlib.Path(tempfile.gettempdir(), f"{os.getpid()}.pid").touch()
time.sleep(60)
"""
_CALLER = f"""
import signal, sys
from bayesat.encoders.budget import Budget
from bayesat.solvers.child import run_command
signal.signal(signal.SIGINT, signal.default_int_handler)
run_command("it", [sys.executable, "-c", {_BUSY!r}], Budget())
"""


def eventually(condition):
    budget = Budget(time_limit=30)
    while not (value := condition()):
        budget.check_time()
        time.sleep(0.01)
    return value


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_child_and_its_files_go_with_the_caller(tmp_path, ending):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", _CALLER], env=environment) as caller:
        [mark] = eventually(lambda: list(tmp_path.glob("*/*.pid")))
        caller.send_signal(getattr(signal, ending))
    assert eventually(lambda: has_ended(int(mark.stem)) and not any(tmp_path.iterdir()))
