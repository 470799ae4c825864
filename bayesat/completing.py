"""A frame with its gaps filled."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesat.models.arrays import Ints
from bayesat.models.cases import Cases, row_name, variables_in, with_states
from bayesat.models.errors import ImpossibleEvidence, LimitExceeded
from bayesat.routes.completion import complete

if TYPE_CHECKING:
    from bayesat.engine import Engine


def completed(engine: "Engine", frame: pd.DataFrame) -> pd.DataFrame:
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
