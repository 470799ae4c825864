"""Marginal MAP: maximise or rank some variables by their weight summed over the others."""

from bayesat.solvers.marginal_map.maximising import maximise_sum
from bayesat.solvers.marginal_map.ranking import rank, rank_sums
from bayesat.solvers.marginal_map.weighing import exact_weight_of, log_weight_of

__all__ = ["exact_weight_of", "log_weight_of", "maximise_sum", "rank", "rank_sums"]
