"""Seeded inputs for `benchmarks.calls`, in each tool's own form. Each is built on first use."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import bayesat
from bayesat.models.generators import grid
from bayesat.relational import RelationalNetwork, combine, relations, variables, when
from benchmarks.cases import forward_samples

SEED, WINDOW, CASES, PRIOR = 2027, 8, 20, 0.05


def banded(count: int) -> bayesat.BayesianNetwork:
    """Nodes of two to four states, each with up to three parents among the last few."""
    random, nodes = np.random.default_rng([SEED, count]), []
    for number in range(count):
        near = nodes[-WINDOW:]
        parents = [near[i] for i in random.permutation(len(near))[: random.integers(1, 4)]]
        states = [f"s{state}" for state in range(random.integers(2, 5))]
        rows = random.dirichlet(np.full(len(states), 0.7), [len(p.states) for p in parents])
        table = random.multinomial(10_000 - len(states), rows) + 1
        nodes.append(bayesat.Node(f"v{number}", states, table / 10_000, [p.name for p in parents]))
    return bayesat.BayesianNetwork(nodes)


def noisy(count: int) -> bayesat.BayesianNetwork:
    """As many causes as effects. Each effect has up to twelve neighbouring causes."""
    random = np.random.default_rng([SEED, count])
    nodes = [bayesat.Node(f"cause{i}", 2, [1 - PRIOR, PRIOR]) for i in range(count)]
    for i in range(count):
        strengths = {cause.name: random.integers(10, 90) / 100 for cause in nodes[:count][i:][:12]}
        nodes.append(bayesat.NoisyOr(f"effect{i}", 2, strengths, leak=0.01))
    return bayesat.BayesianNetwork(nodes)


class Subject:
    """A model, with cases that observe every fifth variable, and some variables to ask about."""

    def __init__(self, model, stem: Path, observed=None) -> None:
        self.model, self.names, self._stem = model, list(model.variables), stem
        observed, random = observed or self.names[4::5], np.random.default_rng(SEED)
        self.cases = [
            {name: str(random.choice(model.variables[name])) for name in observed}
            for _ in range(CASES)
        ]
        self.seen, self.free = self.cases[0], [n for n in self.names if n not in observed]
        self.few = self.free[len(self.free) // 2 - 1 :][:4]
        self.cause, self.target = self.few[0], self.few[-1]
        self.event = {self.target: model.variables[self.target][0]}
        self.setting = {self.cause: model.variables[self.cause][0]}

    def fresh(self, **options) -> bayesat.Engine:
        return bayesat.Engine(self.model, threads=1, **options)

    def lazy(self, evidence=None):
        import pyagrum as gum

        is_network = isinstance(self.model, bayesat.BayesianNetwork)
        engine = (gum.LazyPropagation if is_network else gum.ShaferShenoyMRFInference)(self.gum)
        engine.setEvidence(self.seen if evidence is None else evidence)
        return engine

    def eliminator(self):
        from pgmpy.inference import VariableElimination

        return VariableElimination(self.pgmpy)

    def file(self, suffix: str) -> Path:
        if not (path := self._stem.with_suffix(suffix)).exists():
            bayesat.save(self.model, path)
            bayesat.save_evidence(self.seen, f"{path}.evid", self.model)
            path.with_suffix(".json").write_text(json.dumps(self.seen))
        return path

    @cached_property
    def solved(self) -> tuple[Path, str]:
        """An exported MPE problem, and a solver's output for it."""
        from pysat.formula import WCNF
        from pysat.solvers import Solver

        path = self._stem.with_suffix(".wcnf")
        bayesat.export(self.model, path, task="mpe", evidence=self.seen)
        formula = WCNF(from_file=str(path))
        with Solver(bootstrap_with=formula.hard) as solver:
            solver.solve()
            return path, f"s SATISFIABLE\nv {''.join('01'[v > 0] for v in solver.get_model())}\n"

    @cached_property
    def few_firsts(self) -> str:
        """At most a quarter of the unobserved variables are in their first state."""
        firsts = (f"[{name}={self.model.variables[name][0]}]" for name in self.free)
        return f"{' + '.join(firsts)} <= {len(self.free) // 4}"

    constraint = cached_property(lambda self: bayesat.parse_constraint(self.few_firsts, self.model))
    engine = cached_property(fresh)
    kept = cached_property(lazy)
    gum = cached_property(lambda self: bayesat.to_pyagrum(self.model))
    pgmpy = cached_property(lambda self: bayesat.to_pgmpy(self.model))
    networkx = cached_property(lambda self: bayesat.to_networkx(self.model))


@dataclass(frozen=True)
class Size:
    nodes: int
    side: int
    """Of the grid that is the field."""
    effects: int
    columns: int
    """Variables of the network that the data come from."""
    rows: int
    gappy_rows: int


SIZES = {"tiny": Size(7, 3, 4, 7, 300, 30), "large": Size(1000, 12, 60, 40, 30_000, 2000)}


class Scene:
    def __init__(self, size: Size, folder: Path) -> None:
        self.size, self.folder = size, folder

    net = cached_property(lambda s: Subject(banded(s.size.nodes), s.folder / "net"))
    source = cached_property(lambda s: Subject(banded(s.size.columns), s.folder / "source"))

    @cached_property
    def field(self) -> Subject:
        return Subject(grid(self.size.side, self.size.side, seed=SEED), self.folder / "field")

    @cached_property
    def noisy(self) -> Subject:
        model = noisy(self.size.effects)
        return Subject(model, self.folder / "noisy", list(model.noisy))

    @cached_property
    def data(self) -> pd.DataFrame:
        codes = forward_samples(self.source.model, self.size.rows)
        named = list(self.source.model.variables.items())
        np.random.default_rng(SEED).shuffle(named)  # a climb that meets parents first is lucky
        return pd.DataFrame({n: pd.Categorical.from_codes(codes[n], states) for n, states in named})

    @cached_property
    def gappy(self) -> pd.DataFrame:
        """A fifth of the cells are missing."""
        rows = self.data[: self.size.gappy_rows]
        return rows.mask(np.random.default_rng(SEED).random(rows.shape) < 0.2)

    @cached_property
    def gappy_cases(self) -> list[dict[str, str]]:
        return [row.dropna().to_dict() for _, row in self.gappy.iterrows()]

    @cached_property
    def labelled(self) -> tuple[pd.DataFrame, pd.Series]:
        """Features as whole numbers, and classes."""
        return self.codes.drop(columns=self.source.target), self.codes[self.source.target]

    codes = cached_property(lambda s: s.data.apply(lambda column: column.cat.codes))

    @cached_property
    def naive(self) -> dict[str, list[str]]:
        return {name: [self.source.target] for name in self.labelled[0]}

    scores = cached_property(lambda s: bayesat.local_scores(s.data, max_parents=2))

    @cached_property
    def neighbours(self) -> list[tuple[str, str]]:
        """Each person of a street hears the alarms of the next three."""
        people = range(self.size.effects)
        return [(f"p{i}", f"p{i + step}") for i in people for step in (1, 2, 3)]

    @cached_property
    def town(self) -> RelationalNetwork:
        (x, y), names = variables("X Y"), "burglary alarm calls near"
        burglary, alarm, calls, near = relations(names)
        formulas = {
            burglary(x): 0.01,
            alarm(x): when(burglary(x), 0.9, 0.02),
            calls(x): combine("noisy-or", 0.8 * alarm(y), over=y, where=near(x, y)),
        }
        return RelationalNetwork(formulas, known={near: self.neighbours})

    @cached_property
    def gossip(self) -> tuple[dict[str, bool], dict[str, bool]]:
        """An event in the town, and evidence."""
        calls = {f"calls(p{i})": i % 2 == 0 for i in range(self.size.effects)}
        return {"burglary(p2)": True}, calls

    @cached_property
    def formula(self) -> str:
        """A chain of clauses."""
        return " & ".join(f"(x{i} | ~x{i + 1} | x{i + 2})" for i in range(self.size.columns))

    def csv(self, frame: str = "data") -> Path:
        if not (path := self.folder / f"{frame}.csv").exists():
            getattr(self, frame).to_csv(path, index=False, na_rep="?")
        return path
