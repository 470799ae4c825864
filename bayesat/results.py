"""What queries return. Every result prints as a readable table."""

import itertools
import math
import sys
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from bayesat.encoders.budget import format_bytes
from bayesat.models.arrays import Numbers
from bayesat.models.display import Drawable
from bayesat.models.errors import UnknownName
from bayesat.models.evidence import Findings
from bayesat.models.labels import Labels
from bayesat.models.model import Model

if TYPE_CHECKING:
    import pandas as pd

Probability: TypeAlias = float | Fraction


class Weight(float):
    """A float that remembers its natural `log`, and prints rightly where a double is 0 or inf."""

    __slots__ = ("log",)
    log: float

    @classmethod
    def from_log(cls, log: float) -> "Weight":
        weight = cls(math.exp(log) if log < math.log(sys.float_info.max) else math.inf)
        weight.log = log
        return weight

    def __repr__(self) -> str:
        return repr(float(self)) if self._is_double() else format(self, ".10g")

    def __format__(self, specification: str) -> str:
        if self._is_double():
            return format(float(self), specification)
        context = Context(prec=10, Emin=MIN_EMIN, Emax=MAX_EMAX)
        return format(context.normalize(context.exp(Decimal(self.log))), specification or "g")

    def _is_double(self) -> bool:
        return sys.float_info.min <= self < math.inf or self.log == -math.inf


class Distribution(dict[str, Probability]):
    """One variable's probability for each state. States may be spelt as in evidence."""

    __slots__ = ("_states",)
    _states: Labels

    def __missing__(self, state: object) -> Probability:
        return self[self._states.names[self._states.position(state)]]

    def __contains__(self, state: object) -> bool:
        return len(self._states.matches(state)) == 1

    def get(self, state: str, default: Any = None) -> Any:
        return self[state] if state in self else default  # noqa: SIM401

    def to_numpy(self) -> Numbers:
        return np.array(list(self.values()))

    def to_pandas(self) -> "pd.Series":
        return _series(self.to_numpy(), [(state,) for state in self], ["state"])


class Marginals(Mapping[str, Distribution], Drawable):
    """The posterior of each variable that was asked for."""

    __slots__ = ("_cells", "_findings", "_model", "_variables")

    def __init__(
        self, model: Model, findings: Findings, variables: Mapping[str, int], cells: Numbers
    ) -> None:
        self._findings = findings
        self._model, self._variables, self._cells = model, variables, cells.tolist()

    def __getitem__(self, name: str) -> Distribution:
        model = self._model
        if name not in self._variables:
            name = model.names.names[model.names.position(name)]
            if name not in self._variables:
                raise UnknownName(f"{name!r} is not among the variables that were asked for")
        variable = self._variables[name]
        states, first = model.states[variable], model.first_cell
        posterior = self._cells[first[variable] : first[variable + 1]]
        distribution = Distribution(zip(states.names, posterior, strict=False))
        distribution._states = states
        return distribution

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def to_dict(self) -> dict[str, dict[str, Probability]]:
        states, cells = self._model.variables, iter(self._cells)
        if self._variables is not self._model.names.positions:
            return {name: dict(distribution) for name, distribution in self.items()}
        return {name: dict(zip(names, cells, strict=False)) for name, names in states.items()}

    def to_numpy(self) -> dict[str, Numbers]:
        """Each variable's probabilities, in the order of its states."""
        return {name: distribution.to_numpy() for name, distribution in self.items()}

    def to_pandas(self) -> "pd.Series":
        """The probabilities, indexed by variable and state."""
        cells = {(name, state): p for name, own in self.items() for state, p in own.items()}
        return _series(np.array(list(cells.values())), cells, ["variable", "state"])

    def __repr__(self) -> str:
        rows = [
            ("" if position else name, state, probability)
            for name, distribution in self.items()
            for position, (state, probability) in enumerate(distribution.items())
        ]
        return table(("variable", "state", "probability"), rows)


class JointTable(Mapping[tuple[str, ...], Probability]):
    """The posterior of each combination of states of `variables`, the last changing fastest."""

    def __init__(self, model: Model, variables: Sequence[int], entries: Numbers) -> None:
        self.variables = tuple(model.names.names[variable] for variable in variables)
        self._states = [model.states[variable] for variable in variables]
        self._entries = entries

    def __getitem__(self, states: object) -> Probability:
        given = states if isinstance(states, tuple) else (states,)
        if len(given) != len(self.variables):
            raise UnknownName(f"{states!r} should name a state for each of {self.variables}")
        entry: Probability = self._entries.item(tuple(map(Labels.position, self._states, given)))
        return entry

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return itertools.product(*(states.names for states in self._states))

    def __len__(self) -> int:
        return self._entries.size

    def values(self) -> ValuesView[Probability]:
        return self.to_dict().values()  # without matching each key's states anew

    def items(self) -> ItemsView[tuple[str, ...], Probability]:
        return self.to_dict().items()

    def to_dict(self) -> dict[tuple[str, ...], Probability]:
        return dict(zip(self, self._entries.ravel().tolist(), strict=True))

    def to_numpy(self) -> Numbers:
        """With an axis for each of `variables`."""
        return self._entries.copy()

    def to_pandas(self) -> "pd.Series":
        """The probabilities, with a level of the index for each of `variables`."""
        return _series(self._entries.flatten(), self, self.variables)

    def __repr__(self) -> str:
        return table((*self.variables, "probability"), [(*key, p) for key, p in self.items()])


@dataclass(frozen=True, repr=False)
class Explanation(Drawable):
    """An assignment, with its weight and what is proven about it."""

    assignment: Mapping[str, str]
    weight: Probability
    """The product of the tables, summed over the variables that are not explained.

    For a network it is Pr(assignment, evidence).
    """
    log_weight: float
    status: Literal["optimal", "feasible"]
    bound: float
    """No assignment of this rank has a log weight more than 1e-6 above this."""
    solver: str
    _total: Callable[[bool], Probability] = field(compare=False)
    _model: Model | None = field(compare=False, default=None)
    """For pictures. An external solver's decoded answer has none."""
    _findings: Findings = field(compare=False, default_factory=dict)

    @cached_property
    def posterior(self) -> Probability:
        """Pr(assignment | evidence). It takes a count, so it is computed on first use."""
        total = self._total(isinstance(self.weight, Fraction))
        if isinstance(total, Weight):
            return Weight.from_log(min(0.0, self.log_weight - total.log))
        return self.weight / total

    def to_dict(self) -> dict[str, object]:
        return {
            "assignment": dict(self.assignment),
            **({"weight": self.weight} if isinstance(self.weight, Fraction) else {}),
            "log_weight": self.log_weight,
            "status": self.status,
            "bound": self.bound,
            "solver": self.solver,
        }

    def to_numpy(self) -> Numbers:
        """The names of the states, in the order of `assignment`."""
        return np.array(list(self.assignment.values()), object)

    def to_pandas(self) -> "pd.Series":
        """The states, indexed by variable."""
        return _series(self.to_numpy(), [(v,) for v in self.assignment], ["variable"], "state")

    def __repr__(self) -> str:
        status = self.status if self.status == "optimal" else f"feasible (bound {self.bound:.6f})"
        summary = (
            f"weight {_cell(self.weight)} (log {self.log_weight:.6f}), {status}, by {self.solver}"
        )
        return f"{table(('variable', 'state'), self.assignment.items())}\n{summary}"


@dataclass(frozen=True, repr=False)
class Verdict:
    """The answer to a threshold question. It is true or false in an `if`."""

    holds: bool
    witness: Explanation | None = None
    """An explanation that exceeds the threshold, if one was asked for and there is one."""

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"yes\n{self.witness}" if self.witness else "yes" if self.holds else "no"


@dataclass(frozen=True, repr=False)
class Plan:
    """The route that all marginals would take, and its cost."""

    solver: str
    """The rest describes elimination, which search is tried ahead of."""
    width: int | None
    """None if the model is too wide to find out."""
    entries: float
    """Table entries (or assignments) that one pass visits."""
    needed_bytes: float
    fits: bool
    slices: int = 1
    seconds: float | None = None
    """A rough estimate, for one core."""

    def __repr__(self) -> str:
        if self.width is None:
            return table(("solver", self.solver), [("width", "too large to measure")])
        memory = format_bytes(self.needed_bytes) + ("" if self.fits else " (past the limits)")
        rows = [("width", self.width), ("entries", f"{self.entries:.3g}"), ("memory", memory)]
        if self.slices > 1:
            rows.append(("slices", self.slices))
        if self.seconds is not None and self.seconds >= 0.1:
            rows.append(("time", f"about {self.seconds:.2g} s of one core"))
        route = "search, or else sdd at this cost" if self.solver == "search" else self.solver
        return table(("solver", route), rows)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with floats to six digits and control characters spelt out."""
    cells = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _series(
    values: Numbers,
    keys: Iterable[tuple[str, ...]],
    levels: Sequence[str],
    name: str = "probability",
) -> "pd.Series":
    import pandas as pd

    index = pd.MultiIndex.from_tuples(list(keys), names=list(levels))
    return pd.Series(values, index if len(levels) > 1 else index.get_level_values(0), name=name)


def _cell(value: object) -> str:
    if isinstance(value, Fraction):  # by way of Decimal, which prints any number of digits
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
