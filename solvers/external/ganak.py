"""Ganak (Sharma, Roy, Soos and Meel, IJCAI 2019), to be called in a child process."""

from collections.abc import Sequence

from bayesat.solvers.external.packed import clauses_in

_STEP = 1000  # the largest power of two in one weight


def scaled_count(clauses: bytes, weights: Sequence[float], exponent: int) -> float:
    """The weighted count times 2 ** exponent. `weights` are those of the true literals.

    Ganak's own numbers have a wide range, but it returns a double. So the scale goes inside, as
    the weights of further Booleans that must hold.
    """
    from pyganak import WeightedCounter

    steps, rest = divmod(abs(exponent), _STEP)
    scales = [2.0 ** (power if exponent > 0 else -power) for power in [_STEP] * steps + [rest]]
    counter = WeightedCounter()
    counter.new_vars(len(weights) + len(scales))
    counter.add_clauses(
        [*clauses_in(clauses), *([len(weights) + 1 + i] for i in range(len(scales)))]
    )
    for boolean, weight in enumerate([*weights, *scales], 1):
        if weight != 1:
            counter.set_lit_weight(boolean, weight)
            counter.set_lit_weight(-boolean, 1.0)
    return float(counter.count())
