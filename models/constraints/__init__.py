"""Logical and linear constraints over findings, and their form as hidden variables of a model."""

from bayesat.models.constraints.expressions import Constraint, Is, as_constraint, split
from bayesat.models.constraints.extension import constrained

__all__ = ["Constraint", "Is", "as_constraint", "constrained", "split"]
