"""Queries about each row of a DataFrame."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesat.encoders.budget import Budget
from bayesat.engine_base import EngineBase
from bayesat.models.arrays import Ints
from bayesat.models.cases import Cases, row_name, variables_in, with_states
from bayesat.models.errors import ImpossibleEvidence, LimitExceeded
from bayesat.routes.completion import complete
from bayesat.routes.counter import Batch, Counter
from bayesat.routes.question import Question


def posteriors(
    counter: Counter, frame: pd.DataFrame, chosen: Mapping[str, int], budget: Budget
) -> pd.DataFrame:
    model = counter.model
    batch = Batch({}, *Cases.of(model, frame), list(chosen.values()))
    columns = _labels({name: model.variables[name] for name in chosen})
    budget.check_memory(8 * len(columns) * len(frame), "the table of posteriors")
    log_totals, marginals = counter.count_rows(batch, budget)
    if log_totals.min(initial=0) == -math.inf:
        row = int(log_totals.argmin())
        question = Question(model, batch.row(model, row), {}, {})
        raise question.impossible(budget, f"{row_name(frame.index, row)}: ")
    return pd.DataFrame(marginals.T, frame.index, columns, copy=False)


def log_likelihoods(counter: Counter, frame: pd.DataFrame, budget: Budget) -> "pd.Series[float]":
    log_totals, _ = counter.count_rows(Batch({}, *Cases.of(counter.model, frame), ()), budget)
    log_normaliser, _ = counter.count({}, (), budget)
    if log_normaliser == -math.inf:
        raise Question.of(counter.model, None).impossible(budget)
    return pd.Series(log_totals - log_normaliser, frame.index, name="log_likelihood")


def completed(engine: EngineBase, frame: pd.DataFrame) -> pd.DataFrame:
    model, budget = engine._model, engine._budget()
    cases, names = Cases.of(model, frame), model.names.names

    def explain(row: int, gaps: Ints) -> list[int]:
        cells = zip(cases.variables.tolist(), cases.states[:, row].tolist(), strict=True)
        seen = {names[v]: model.states[v].names[state] for v, state in cells if state >= 0}
        try:
            explainer = engine._explainer([names[v] for v in gaps], seen, None)
            best = explainer.best(budget, exact=False, is_step=True)
        except ImpossibleEvidence as error:
            place = row_name(frame.index, row)
            raise ImpossibleEvidence(f"{place}: {error}", error.conflict) from None
        if best.status != "optimal":
            budget.check_time()
            raise LimitExceeded(f"{row_name(frame.index, row)}: the search was cut short")
        return [model.states[v].positions[best.assignment[names[v]]] for v in gaps]

    states = complete(model, cases, explain, engine._choice.solver == "auto", budget)
    filled, columns = frame.copy(), [column for _, column in frame.items()]
    for at, (place, variable) in enumerate(variables_in(model, frame).items()):
        if (gaps := cases.states[at] < 0).any():
            labels = np.array(model.states[variable].names, object)[states[at, gaps]]
            filled.isetitem(place, with_states(columns[place], gaps, labels))
    return filled


def _labels(variables: Mapping[str, tuple[str, ...]]) -> pd.MultiIndex:
    """From codes, since `from_tuples` takes longer than a small query."""
    states: dict[str, int] = {}
    inner = [states.setdefault(state, len(states)) for own in variables.values() for state in own]
    outer = [code for code, own in enumerate(variables.values()) for _ in own]
    levels, names = [list(variables), list(states)], ["variable", "state"]
    return pd.MultiIndex(levels, [outer, inner], names=names, verify_integrity=False)
