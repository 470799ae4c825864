"""What the runs add up to: disagreements, the table, and the cactus plot."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesat.comparison.records import Run
from bayesat.extras import require
from bayesat.models.errors import FileError
from bayesat.models.formats import FilePath
from bayesat.models.formats.text import file_errors
from bayesat.results import table

VIRTUAL_BEST = "virtual best"

_RELATIVE_TOLERANCE = 1e-10  # for the rounding in a score of millions
_FAILURES = ("feasible", "timeout", "memout", "unsupported", "error")


@dataclass(frozen=True)
class Standing:
    contestant: str
    seconds: tuple[float, ...]
    """Of the solved instances, in ascending order."""
    par2: float
    """The mean time, where an unsolved instance counts as twice the time limit."""

    @property
    def solved(self) -> int:
        return len(self.seconds)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every contestant's run on every instance. It prints as a table."""

    runs: tuple[Run, ...]
    tolerance: float

    @property
    def disagreements(self) -> list[tuple[Run, Run]]:
        """For each instance in dispute: the lowest proven answer, and the highest of any kind."""
        pairs = []
        for runs in self._by(lambda run: run.instance).values():
            if proven := [run for run in runs if run.is_solved]:
                low, high = min(proven, key=_value), max(runs, key=_value)
                if not math.isclose(
                    _value(low), _value(high), rel_tol=_RELATIVE_TOLERANCE, abs_tol=self.tolerance
                ):
                    pairs.append((low, high))
        return pairs

    @property
    def standings(self) -> list[Standing]:
        """By PAR-2, and then the virtual best, which takes the fastest run on each instance."""
        own = [_standing(*each) for each in self._by(lambda run: run.contestant).items()]
        fastest = [min(runs, key=_par2) for runs in self._by(lambda run: run.instance).values()]
        return [*sorted(own, key=lambda each: each.par2), _standing(VIRTUAL_BEST, fastest)]

    def plot(self, path: FilePath) -> None:
        """Save the cactus plot: how many instances each contestant solves within a time."""
        figure, first = figure_for(path), self.runs[0]
        axes, standings = figure.subplots(), self.standings
        for index, standing in enumerate(standings):
            style = {"marker": "osD^vPX"[index % 7], "markersize": 5}
            if standing.contestant == VIRTUAL_BEST:
                style = {"color": "black", "linestyle": "--"}
            axes.plot(range(1, standing.solved + 1), standing.seconds, **style)
        count = len(self._by(lambda run: run.instance))
        least = min(standings[-1].seconds, default=first.time_limit / 10)
        axes.set(xlim=(0.5, count + 0.5), ylim=(least / 2, first.time_limit), yscale="log")
        axes.set(xlabel=f"instances solved, of {count}", ylabel="seconds for each")
        axes.set_title(f"{first.task}, with a time limit of {first.time_limit:g} s")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.grid(alpha=0.3)
        legend = figure.legend(axes.lines, ["name"] * len(standings), loc="outside right upper")
        for text, standing in zip(legend.get_texts(), standings, strict=True):
            text.set(text=standing.contestant, parse_math=False, usetex=False)
        with file_errors(path):
            figure.savefig(path)

    def __repr__(self) -> str:
        return "\n".join([self._table(), *self._remarks()])

    def _table(self) -> str:
        seen = [status for status in _FAILURES if any(run.status == status for run in self.runs)]
        own, rows = self._by(lambda run: run.contestant), []
        for standing in self.standings:
            statuses = [run.status for run in own.get(standing.contestant, ())]
            counts = [statuses.count(status) if statuses else "" for status in seen]
            rows.append([standing.contestant, standing.solved, f"{standing.par2:.4g}", *counts])
        return table(["contestant", "solved", "PAR-2", *seen], rows)

    def _remarks(self) -> Iterator[str]:
        for name, runs in self._by(lambda run: run.contestant).items():
            if failed := next((run for run in runs if run.status == "error"), None):
                yield f"The first error of {name}, on {failed.instance}: {failed.message}"
        disagreements = self.disagreements
        for pair in disagreements:
            said = (f"{r.contestant} says {r.status if r.value is None else r.value}" for r in pair)
            yield f"Disagreement on {pair[0].instance}: {', and '.join(said)}"
        if not disagreements:
            instances = self._by(lambda run: run.instance).values()
            checked = sum(sum(run.is_solved for run in runs) > 1 for runs in instances)
            yield f"No answers disagree. Solved twice or more: {checked} of {len(instances)}."

    def _by(self, key: Callable[[Run], str]) -> dict[str, list[Run]]:
        groups = defaultdict(list)
        for run in self.runs:
            groups[key(run)].append(run)
        return groups


def figure_for(path: FilePath) -> Any:
    """An empty figure, if one can be saved at `path`."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FileError("the name of a plot ends in .png, .svg or .pdf", str(path))
    if not Path(path).parent.is_dir():
        raise FileError("the folder does not exist", str(path))
    figure = require("matplotlib.figure", "plot", "a plot")
    return figure.Figure(figsize=(7.5, 4.2), layout="constrained")


def _value(run: Run) -> float:
    return -math.inf if run.value is None else run.value


def _par2(run: Run) -> float:
    return run.seconds if run.is_solved and run.seconds is not None else 2 * run.time_limit


def _standing(name: str, runs: Sequence[Run]) -> Standing:
    seconds = sorted(_par2(run) for run in runs if run.is_solved)
    return Standing(name, tuple(seconds), statistics.fmean(map(_par2, runs)))
