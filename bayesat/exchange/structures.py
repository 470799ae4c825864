"""Structure learning as local scores, or as an integer program."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from bayesat.encoders.linear_text import lp_lines
from bayesat.encoders.proto_text import objective_line, program_lines
from bayesat.encoders.structure_program import encode, losses
from bayesat.exchange.key import comment_lines, write
from bayesat.learning.task import Task
from bayesat.models.errors import QueryError
from bayesat.models.learning.jkl import jkl_text


def export_structure(
    source: object, path: Path, format: str, presolve: bool, options: Mapping[str, Any]
) -> list[Path]:
    """Presolving drops the families that no best graph needs."""
    task = Task(source, options)
    if format == "jkl" and not task.shape.is_any_dag:
        raise QueryError("local scores cannot hold a class of graphs; export as cpsat or lp")
    if format == "jkl":
        return write({path: [jkl_text(task.scores_to_keep(prune=presolve))]})

    scores = task.scores(prune=presolve)
    program = encode(scores, task.shape, task.budget)
    families = scores._asdict()
    key = {"task": "learn", "format": format, "names": families.pop("names")}
    key |= {"max_parents": task.max_parents, "families": families, "largest": program.largest}
    if format == "cpsat":
        objective = objective_line(program.costs.tolist())
        return write({path: chain(comment_lines(key, "#"), program_lines(program), [objective])})
    costs = losses(scores).tolist() + [0] * (len(program.largest) - len(scores.scores))
    lines = lp_lines(program.largest, costs, program.rows)
    return write({path: chain(comment_lines(key, "\\"), lines)})
