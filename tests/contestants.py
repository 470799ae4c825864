"""Functions that take part in comparisons. A run's own process imports them."""

import itertools
import math
import time


def _weights(problem):
    """Each assignment that fits the evidence, with its weight."""
    network = problem.model
    for states in itertools.product(*network.variables.values()):
        assignment = dict(zip(network.variables, states, strict=True))
        if problem.evidence.items() <= assignment.items():
            number = {name: network.variables[name].index(s) for name, s in assignment.items()}
            entries = (
                network.table(child)[tuple(number[name] for name in (*parents, child))]
                for child, parents in network.parents.items()
            )
            yield assignment, math.prod(map(float, entries))


def brute_force(problem):
    weights = list(_weights(problem))
    total = sum(weight for _, weight in weights)
    if problem.task == "count":
        return math.log(total)
    return {
        name: [sum(w for a, w in weights if a[name] == state) / total for state in states]
        for name, states in problem.model.variables.items()
    }


def wrong(problem):
    return 1.0


def sleepy(problem):
    time.sleep(60)


def greedy(problem):
    held = b"x" * 400_000_000
    time.sleep(60)
    return len(held)


def broken(problem):
    raise ValueError("no luck")


def both_in_state_one(problem):
    return {"0": "1", "1": "1"}
