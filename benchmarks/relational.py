"""Relational networks beside ProbLog. One thread, wall-clock times.

- pedigree: generations of four mate at random and pass on one of two alleles; three of the last
  generation show or lack a recessive trait. The query is a founder's allele.
- smokers: each person has two friends among the six before, who pass on smoking by noisy-or. Every
  fifth person is observed, counting from the last. The query is whether the first smokes.
- alarm: a noisy-or of one burglary for each house. The query is one burglary, given the alarm.
- bayesat alone: that alarm at 5,000 houses, and the time to ground smokers as their number grows.

Every time includes building or parsing the model and grounding it, after a warm-up on small models,
and is the median of as many trials as fit in half a second. ProbLog runs with SDDs and with d-DNNF,
and the faster counts; the second is stopped once it has lost. If both reach the cap of 10 s, the
cap counts as its time. The run fails if an answer is wrong or a target is missed.
"""

import argparse
import math
import random
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

import bayesat
from bayesat.comparison.timing import DEADLINE, Outcome, Steps, timed
from bayesat.relational import RelationalNetwork, combine, relations, variables, when
from benchmarks import harness

CAPS = argparse.Namespace(time_limit=90, memory_limit=8 * 10**9)  # with room to compile kernels
PROBLOG_SECONDS, TOLERANCE = 10, 1e-8
TARGET_MEAN, HOUSES, HOUSES_SECONDS = 10, 5000, 2
ATOMS, MOST_GROWTH = (1000, 10_000, 40_000), 2  # of the time for each atom
BURGLARY, TRIGGER = 0.001, 0.9

X, Y = variables("X Y")


@dataclass(frozen=True)
class Case:
    """One model in both languages, whose objects are 1 to `size`."""

    formulas: dict
    rules: str
    size: int
    known: dict[str, list[tuple[int, ...]]]
    evidence: dict[str, bool]
    query: str

    def network(self) -> RelationalNetwork:
        return RelationalNetwork(self.formulas, self.size, self.known)

    def program(self) -> str:
        facts = {"object": [(n,) for n in range(1, self.size + 1)], **self.known}
        lines = [f"{name}({','.join(map(str, row))})." for name in facts for row in facts[name]]
        lines += [f"evidence({atom},{str(seen).lower()})." for atom, seen in self.evidence.items()]
        return "\n".join([self.rules, *lines, f"query({self.query})."]).replace("()", "")


def pedigree(size: int) -> Case:
    paternal, maternal, trait = relations("paternal maternal trait")
    founder, father, mother = relations("founder father mother")
    formulas = {trait(X): when(paternal(X) & maternal(X), 0.9, 0.05)}
    rules = """
        recessive(X) :- paternal(X), maternal(X).
        0.9::trait(X) :- recessive(X).
        0.05::trait(X) :- object(X), \\+recessive(X).
    """
    for allele, parent in ((paternal, father), (maternal, mother)):
        inherited = combine("mean", paternal(Y), maternal(Y), over=Y, where=parent(X, Y))
        formulas[allele(X)] = when(founder(X), 0.3, inherited)
    for allele, parent in (("paternal", "father"), ("maternal", "mother")):
        rules += f"""
            0.3::{allele}(X) :- founder(X).
            0.5::{parent}_coin(X).
            {allele}(X) :- {parent}(X,Y), paternal(Y), {parent}_coin(X).
            {allele}(X) :- {parent}(X,Y), maternal(Y), \\+{parent}_coin(X).
        """
    draw, known = random.Random(1), {"founder": [(1,), (2,), (3,), (4,)]}
    for parent, ranks in (("father", (1, 2)), ("mother", (3, 4))):
        known[parent] = [(n + 1, n // 4 * 4 - 4 + draw.choice(ranks)) for n in range(4, size)]
    evidence = {f"trait({size - back})": back != 1 for back in range(3)}
    return Case(formulas, rules, size, known, evidence, "paternal(1)")


def smokers(size: int) -> Case:
    smokes, friend = relations("smokes friend")
    formulas = {smokes(X): combine("noisy-or", 0.3 * smokes(Y), over=Y, where=friend(X, Y)) | 0.2}
    rules = "0.2::smokes(X) :- object(X). 0.3::smokes(X) :- friend(X,Y), smokes(Y)."
    draw = random.Random(1)
    pairs = [(n, m) for n in range(3, size + 1) for m in draw.sample(range(max(1, n - 6), n), 2)]
    evidence = {f"smokes({n})": n % 2 == 1 for n in range(size, 1, -5)}
    return Case(formulas, rules, size, {"friend": pairs}, evidence, "smokes(1)")


def alarm(size: int) -> Case:
    burglary, rings = relations("burglary rings")
    formulas = {burglary(X): BURGLARY, rings(): combine("noisy-or", TRIGGER * burglary(X), over=X)}
    rules = f"{BURGLARY}::burglary(X) :- object(X). {TRIGGER}::rings :- burglary(X)."
    return Case(formulas, rules, size, {}, {"rings()": True}, "burglary(1)")


SIZES = {pedigree: (12, 24, 48), smokers: (10, 20, 40), alarm: (10, 100, 1000)}


def trials(work: Callable[[Case], object], case: Case) -> Steps:
    seconds, answer = timed(work, case)
    yield "answer", answer
    yield "seconds", seconds if seconds > 0.5 else harness.median_of(lambda: timed(work, case)[0])


def one_query(case: Case) -> float:
    engine = bayesat.Engine(case.network(), threads=1)
    return float(engine.probability({case.query: True}, case.evidence))


def all_marginals(case: Case) -> float:
    return bayesat.Engine(case.network(), threads=1).marginals(case.evidence)[case.query]["True"]


def grounding(case: Case) -> int:
    return len(case.network().ground().variables)


# A job's inputs are pickled, and a function of the main script can travel only as its name.
FAMILIES = {family.__name__: family for family in SIZES}
WORKS = {work.__name__: work for work in (one_query, all_marginals, grounding)}


def with_bayesat(work: str, family: str, size: int) -> Steps:
    for small in SIZES:
        WORKS[work](small(16))
    yield from trials(WORKS[work], FAMILIES[family](size))


def with_problog(backend: str, family: str, size: int, cap: float) -> Steps:
    from problog import get_evaluatable
    from problog.program import PrologString

    def solve(case: Case) -> float:
        circuit = get_evaluatable(backend).create_from(PrologString(case.program()))
        (answer,) = circuit.evaluate().values()
        return answer

    solve(smokers(4))
    yield DEADLINE, cap
    yield from trials(solve, FAMILIES[family](size))


def best_of_problog(family: str, size: int) -> tuple[Outcome, str]:
    best, winner = Outcome({"seconds": PROBLOG_SECONDS}, "time", 0), "both reach the cap"
    for backend in ("sdd", "ddnnf"):
        cap = min(PROBLOG_SECONDS, best.values["seconds"] + 1.5)  # with room for repeated trials
        outcome = harness.measure(CAPS, with_problog, backend, family, size, cap)
        if outcome.failure not in (None, "time"):
            sys.exit(f"ProbLog's {backend} failed on {family} {size}")
        if outcome.values.get("seconds", math.inf) < best.values["seconds"]:
            best, winner = outcome, backend
    return best, winner


def ours(work: str, family: str, size: int) -> Outcome:
    outcome = harness.measure(CAPS, with_bayesat, work, family, size)
    if outcome.failure:
        sys.exit(f"bayesat failed on {family} {size}")
    return outcome


def check(name: str, outcome: Outcome, expected: float) -> None:
    if not math.isclose(outcome.values["answer"], expected, rel_tol=TOLERANCE):
        sys.exit(f"{name}: bayesat answers {outcome.values['answer']}, not {expected}")


def beside_problog() -> bool:
    pairs, rows = {}, []
    for family, size in ((each.__name__, size) for each in SIZES for size in SIZES[each]):
        name, mine = f"{family} {size}", ours("one_query", family, size)
        theirs, backend = best_of_problog(family, size)
        if not theirs.failure:
            check(name, mine, theirs.values["answer"])
        pairs[name] = mine, theirs
        rows.append([name, *harness.comparison(mine, theirs, "seconds"), backend])
    harness.print_table("One query", ["Model", "bayesat", "ProbLog", "Ratio", "Back end"], rows)
    summary = harness.summary("One query", pairs, "seconds")
    harness.print_table("Summary", harness.SUMMARY_HEADER, [summary])
    ratios = [harness.speedup(*pair, "seconds") for pair in pairs.values()]
    return statistics.geometric_mean(ratios) >= TARGET_MEAN


def large_alarm() -> bool:
    quiet = 1 - BURGLARY * TRIGGER
    expected = BURGLARY * (1 - (1 - TRIGGER) * quiet ** (HOUSES - 1)) / (1 - quiet**HOUSES)
    outcomes = {work: ours(work, "alarm", HOUSES) for work in ("one_query", "all_marginals")}
    for work, outcome in outcomes.items():
        check(work, outcome, expected)
    rows = [[work, harness.cell(outcome, "seconds")] for work, outcome in outcomes.items()]
    harness.print_table(f"A noisy-or of {HOUSES:,}", ["Query", "Time"], rows)
    return all(outcome.values["seconds"] < HOUSES_SECONDS for outcome in outcomes.values())


def linear_grounding() -> bool:
    rows, rates = [], []
    for atoms in ATOMS:
        outcome = ours("grounding", "smokers", atoms)
        check("atoms", outcome, atoms)
        rates.append(outcome.values["seconds"] / atoms)
        rows.append([atoms, harness.cell(outcome, "seconds"), f"{rates[-1] * 1e6:.0f} µs"])
    harness.print_table("Grounding smokers", ["Atoms", "Time", "For each atom"], rows)
    return rates[-1] <= MOST_GROWTH * rates[0]


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    argparse.ArgumentParser(description=__doc__, formatter_class=formatter).parse_args()
    harness.print_setting("problog")
    parts = (large_alarm, linear_grounding, beside_problog)
    harness.fail_if([part.__name__ for part in parts if not part()], "missed")


if __name__ == "__main__":
    main()
