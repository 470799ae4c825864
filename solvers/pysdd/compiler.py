"""Conjoin the clauses bottom-up along the vtree.

The order of the applies decides everything. A clause is not conjoined where its Booleans meet,
which would rewrite a large diagram once for every clause, but with its parameter or table, far
below the indicators that it mentions. Each subtree then yields a decision on its context, and
joining two of them never descends into either's own Booleans: the work is that of variable
elimination. Every operand carries the exactly-one clauses of its variables; without them a
variable of k states would have 2^k contexts.
"""

import functools
import operator
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from pysdd import sdd

from bayesat.encoders.cnf import Clause, WeightedCnf
from bayesat.encoders.vtree import Vtree
from bayesat.models.arrays import owners
from bayesat.models.walks import in_pairs

Result = TypeVar("Result")

_GARBAGE_ALLOWED = 1_000_000  # dead elements, beyond as many as are alive
_NODES_PER_MEGABYTE_OF_STACK = 1000


def on_deep_stack(work: Callable[[], Result], vtree: Vtree) -> Result:
    """Run `work` in a thread whose stack lets the library recurse through the whole vtree."""
    megabytes = 16 + len(vtree.position) // _NODES_PER_MEGABYTE_OF_STACK
    threading.stack_size((min(megabytes, 255) if sys.platform == "win32" else megabytes) << 20)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def compile_cnf(cnf: WeightedCnf, vtree: Vtree) -> sdd.SddNode:
    compiler = _Compiler(cnf, vtree)
    factors, leaves = cnf.graph.factor_count, cnf.graph.factor_count + cnf.graph.variable_count
    results: dict[int, sdd.SddNode] = {}
    for step, (inputs, chain) in enumerate(zip(vtree.inputs, vtree.chains, strict=True)):
        result = compiler.manager.true()
        # Inputs without Booleans only forbid contexts, which spares work on the others.
        for slot in [*(slot for slot in inputs if slot not in chain), *reversed(chain)]:
            if slot < factors:
                result &= compiler.table(slot)
            elif slot < leaves:
                result &= compiler.domains[slot - factors]
            else:
                result &= results.pop(slot)
        results[leaves + step] = result
        compiler.collect_garbage()
    [root] = results.values()
    return root


class _Compiler:
    def __init__(self, cnf: WeightedCnf, vtree: Vtree) -> None:
        self.cnf = cnf
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "steps.vtree")
            path.write_text("".join(vtree.lines()), encoding="ascii")
            self.manager = sdd.SddManager.from_vtree(sdd.Vtree.from_file(bytes(path)))
        self.manager.auto_gc_and_minimize_off()

        literals, cardinality = cnf.indicators.literals, cnf.graph.cardinality
        variable_of = owners(cardinality)[literals > 0].tolist()
        exactly_one: list[list[Clause]] = [[] for _ in cardinality]
        for clause in cnf.indicators.exactly_one():
            exactly_one[variable_of[abs(clause[0]) - 1]].append(clause)
        self.domains = [self._all(map(self._clause, clauses)) for clauses in exactly_one]

    def table(self, factor: int) -> sdd.SddNode:
        """The definitions of the parameters pair up as the parameters do in the vtree."""
        valid = self._all(self.domains[variable] for variable in self.cnf.graph.scope(factor))
        allowed, *definitions = (
            self._all(self._clause(clause) & valid for clause in clauses)
            for _, clauses in self.cnf.table_clauses(factor)
        )
        return self._all(definitions) & allowed

    def collect_garbage(self) -> None:
        if self.manager.dead_size() > self.manager.live_size() + _GARBAGE_ALLOWED:
            self.manager.garbage_collect()

    def _clause(self, clause: Clause) -> sdd.SddNode:
        literals = map(self.manager.literal, clause)
        return functools.reduce(operator.or_, literals, self.manager.false())

    def _all(self, nodes: Iterable[sdd.SddNode]) -> sdd.SddNode:
        return in_pairs(operator.and_, list(nodes), self.manager.true())
