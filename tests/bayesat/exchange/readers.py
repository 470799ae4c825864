"""Independent solvers that read an exported file, each giving back the text that it would print."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF

from tests.bayesat.outsiders import LISTING


def weights_in(cnf):
    lines = map(str.split, Path(cnf).read_text().splitlines())
    return {int(words[3]): float(words[4]) for words in lines if words[:3] == ["c", "p", "weight"]}


def listing(path):
    return subprocess.run([*LISTING, path], capture_output=True, text=True, check=True).stdout


def ganak(path):
    counter = pytest.importorskip("pyganak").WeightedCounter()
    weights = weights_in(path)
    counter.new_vars(len(weights) // 2)
    counter.add_clauses(CNF(from_file=str(path)).clauses)
    for literal, weight in weights.items():
        counter.set_lit_weight(literal, weight)
    return f"c s exact double prec-sci {counter.count()!r}\n"


def pysdd(path, cnf):
    from pysdd import sdd

    manager = sdd.SddManager.from_vtree(sdd.Vtree.from_file(bytes(path.with_suffix(".vtree"))))
    counter = manager.read_sdd_file(bytes(path)).wmc(log_mode=False)
    for literal, weight in weights_in(cnf).items():
        if abs(literal) <= manager.var_count():  # a CNF of a constant zero has one more
            counter.set_literal_weight(manager.literal(literal), weight)
    return f"c s exact double prec-sci {counter.propagate()!r}\n"


def nnf(path, cnf):
    weights, values = weights_in(cnf), []
    for kind, *words in map(str.split, path.read_text().splitlines()[1:]):
        if kind == "L":
            values.append(weights[int(words[0])])
        elif kind == "A":
            values.append(math.prod(values[int(child)] for child in words[1:]))
        else:
            values.append(sum(values[int(child)] for child in words[2:]))
    return f"c s exact double prec-sci {values[-1]!r}\n"


def evalmaxsat(path):
    formula = WCNF(from_file=str(path))
    solver = pytest.importorskip("hermax.non_incremental").EvalMaxSAT(formula)
    if not solver.solve():
        return "s UNSATISFIABLE\n"
    return f"s OPTIMUM FOUND\nv {' '.join(map(str, solver.get_model()))}\n"


def rc2(path):
    with RC2(WCNF(from_file=str(path))) as solver:
        model = solver.compute()
        return f"o {solver.cost}\ns OPTIMUM FOUND\nv {' '.join(map(str, model))}\n"


def highs(path):
    solver = pytest.importorskip("highspy").Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_rel_gap", 0)
    solver.readModel(str(path))
    solver.run()
    solver.writeSolution(f"{path}.sol", 0)
    return Path(f"{path}.sol").read_text()


def cpsat(path):
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    assert model.proto.parse_text_format(path.read_text())
    solver.parameters.num_workers = 1
    solver.solve(model)
    return str(solver.response_proto)


def opb_by_cpsat(path):
    """No pseudo-Boolean solver has wheels, so this reads the format and CP-SAT solves."""
    from ortools.sat.python import cp_model

    header, *lines = map(str.split, path.read_text().splitlines())
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    x = {f"x{v + 1}": model.new_bool_var("") for v in range(int(header[2]))}

    def total(words):
        return sum(int(c) * x[v] for c, v in zip(words[::2], words[1::2], strict=True))

    objective, *rows = (words for words in lines if words[0] != "*")
    assert len(rows) == int(header[4])
    model.minimize(total(objective[1:-1]))
    for *terms, relation, least, end in rows:
        assert (relation, end) == (">=", ";")
        model.add(total(terms) >= int(least))
    solver.parameters.num_workers = 1
    if solver.solve(model) == cp_model.INFEASIBLE:
        return "s UNSATISFIABLE\n"
    literals = " ".join("-" * (not solver.value(x[v])) + v for v in x)
    return f"o {solver.value(total(objective[1:-1]))}\ns OPTIMUM FOUND\nv {literals}"


def toulbar2(path):
    pytest.importorskip("pytoulbar2")
    script = (
        "import sys, pytoulbar2; problem = pytoulbar2.CFN(resolution=7, verbose=0);"
        "problem.Read(sys.argv[1]); problem.Solve(showSolutions=1)"
    )
    command = [sys.executable, "-c", script, str(path)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


MAXIMISERS = [
    ("out.wcnf", evalmaxsat),
    ("out.lp", highs),
    ("out.opb", opb_by_cpsat),
    ("out.pb.txt", cpsat),
]
