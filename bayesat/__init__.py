"""Exact reasoning in Bayesian networks and Markov random fields."""

import importlib
from typing import TYPE_CHECKING, Any

from bayesat.models.display import Drawable as _Drawable
from bayesat.models.errors import (
    BayesatError,
    FileError,
    ImpossibleConstraints,
    ImpossibleEvidence,
    LimitExceeded,
    ModelError,
    QueryError,
    SolverError,
    UnknownName,
)

if TYPE_CHECKING:
    from bayesat.comparison.running import compare as compare
    from bayesat.drawing.subjects import draw as draw
    from bayesat.engine import Engine as Engine
    from bayesat.exchange.decoding import decode as decode
    from bayesat.exchange.exporting import export as export
    from bayesat.interop.classifier import BayesianNetworkClassifier as BayesianNetworkClassifier
    from bayesat.interop.with_networkx import to_networkx as to_networkx
    from bayesat.interop.with_pgmpy import from_pgmpy as from_pgmpy
    from bayesat.interop.with_pgmpy import to_pgmpy as to_pgmpy
    from bayesat.interop.with_pyagrum import from_pyagrum as from_pyagrum
    from bayesat.interop.with_pyagrum import to_pyagrum as to_pyagrum
    from bayesat.learning.fitting import fit as fit
    from bayesat.learning.structure import learn as learn
    from bayesat.learning.structure import learn_ranked as learn_ranked
    from bayesat.learning.structure import local_scores as local_scores
    from bayesat.learning.structure import local_search as local_search
    from bayesat.models.constraints import Constraint as Constraint
    from bayesat.models.constraints import Is as Is
    from bayesat.models.constraints.text import parse_constraint as parse_constraint
    from bayesat.models.examples import example as example
    from bayesat.models.field import MarkovRandomField as MarkovRandomField
    from bayesat.models.formats import load as load
    from bayesat.models.formats import load_evidence as load_evidence
    from bayesat.models.formats import load_query as load_query
    from bayesat.models.formats import save as save
    from bayesat.models.formats import save_evidence as save_evidence
    from bayesat.models.formats import save_query as save_query
    from bayesat.models.learning.jkl import save_scores as save_scores
    from bayesat.models.model import Factor as Factor
    from bayesat.models.network import BayesianNetwork as BayesianNetwork
    from bayesat.models.network import Node as Node
    from bayesat.models.noisy import NoisyMax as NoisyMax
    from bayesat.models.noisy import NoisyOr as NoisyOr
    from bayesat.solvers.external.commands import CounterCommand as CounterCommand
    from bayesat.solvers.external.commands import MaxSatCommand as MaxSatCommand

# These load on first use, so that `import bayesat` costs neither numpy nor a solver.
_HOMES = {
    "BayesianNetwork": "models.network",
    "Constraint": "models.constraints",
    "CounterCommand": "solvers.external.commands",
    "Engine": "engine",
    "Factor": "models.model",
    "Is": "models.constraints",
    "MarkovRandomField": "models.field",
    "MaxSatCommand": "solvers.external.commands",
    "Node": "models.network",
    "NoisyMax": "models.noisy",
    "NoisyOr": "models.noisy",
    "compare": "comparison.running",
    "decode": "exchange.decoding",
    "draw": "drawing.subjects",
    "example": "models.examples",
    "export": "exchange.exporting",
    "fit": "learning.fitting",
    "BayesianNetworkClassifier": "interop.classifier",
    "to_networkx": "interop.with_networkx",
    "from_pgmpy": "interop.with_pgmpy",
    "to_pgmpy": "interop.with_pgmpy",
    "from_pyagrum": "interop.with_pyagrum",
    "to_pyagrum": "interop.with_pyagrum",
    "learn": "learning.structure",
    "learn_ranked": "learning.structure",
    "load": "models.formats",
    "load_evidence": "models.formats",
    "load_query": "models.formats",
    "parse_constraint": "models.constraints.text",
    "local_scores": "learning.structure",
    "local_search": "learning.structure",
    "save": "models.formats",
    "save_evidence": "models.formats",
    "save_query": "models.formats",
    "save_scores": "models.learning.jkl",
}

__all__ = [
    "BayesatError",
    "FileError",
    "ImpossibleConstraints",
    "ImpossibleEvidence",
    "LimitExceeded",
    "ModelError",
    "QueryError",
    "SolverError",
    "UnknownName",
]
__all__ += list(_HOMES)


def _notebook_svg(subject: Any) -> str | None:
    from bayesat.drawing.subjects import notebook_svg

    return notebook_svg(subject)


_Drawable.painter = _notebook_svg


def __getattr__(name: str) -> object:
    if name == "reductions":
        return importlib.import_module("bayesat.reductions")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesat' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"bayesat.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
