"""The language of relational Bayesian networks. docs/relational.md teaches it."""

from bayesat.models.relational.domain import Domain
from bayesat.models.relational.formulas import combine, equal, relations, variables, when
from bayesat.models.relational.network import RelationalNetwork

__all__ = ["Domain", "RelationalNetwork", "combine", "equal", "relations", "variables", "when"]
