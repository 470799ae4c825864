"""pyAgrum's networks and fields. As arrays, its tensors have their first variable last."""

from typing import Any

from bayesat.extras import require
from bayesat.interop.tables import checked, conditionals, potentials
from bayesat.models.errors import QueryError
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor, Model
from bayesat.models.network import BayesianNetwork, Node


def to_pyagrum(model: Model) -> Any:
    """A `BayesNet` or a `MarkovRandomField` with the same names."""
    gum, is_network = _module(), isinstance(checked(model), BayesianNetwork)
    theirs = (gum.BayesNet if is_network else gum.MarkovRandomField)(model.name)
    for name, states in {**model.variables, **({} if is_network else model.hidden)}.items():
        variable = gum.LabelizedVariable(name, "", 0)
        for state in states:
            variable.addLabel(state)
        theirs.add(variable)
    if isinstance(model, BayesianNetwork):
        for child, parents, table in conditionals(model):
            for parent in reversed(parents):
                theirs.addArc(parent, child)
            theirs.cpt(child).fillWith(table.ravel().tolist())
    else:
        for scope, table in potentials(model):
            factor = theirs.addFactor(scope)
            axes = [scope.index(name) for name in reversed(factor.names)]
            factor.fillWith(table.transpose(axes).ravel().tolist())
    return theirs


def from_pyagrum(model: Any) -> BayesianNetwork | MarkovRandomField:
    """The same model. Variables of every type become their labels."""
    gum = _module()
    if not isinstance(model, gum.BayesNet | gum.MarkovRandomField):
        raise QueryError(
            f"from_pyagrum takes a BayesNet or a MarkovRandomField, not a {type(model).__name__}"
        )
    states = {v.name(): v.labels() for v in map(model.variable, sorted(model.nodes()))}
    title = model.propertyWithDefault("name", "")
    if isinstance(model, gum.MarkovRandomField):
        tensors = map(model.factor, sorted(model.factors(), key=sorted))
        factors = [Factor(tensor.names[::-1], tensor.toarray()) for tensor in tensors]
        return MarkovRandomField(states, factors, title)
    cpts = {name: model.cpt(name) for name in states}
    return BayesianNetwork(
        [Node(name, states[name], cpt.toarray(), cpt.names[:0:-1]) for name, cpt in cpts.items()],
        title,
    )


def _module() -> Any:
    return require("pyagrum", "pyagrum", "converting")
