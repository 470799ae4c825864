"""Print a model's size, and the width, route and cost of its marginals, without computing them.

For a relational network, print what its formulas say about its cost, without grounding it.
"""

import dataclasses
from argparse import ArgumentParser, Namespace

import bayesat
from bayesat.cli import options
from bayesat.cli.output import add_output, check_output, report


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_evidence(parser)
    options.add_engine(parser)
    add_output(parser)


def run(args: Namespace) -> None:
    from bayesat.results import table

    check_output(args)
    if args.domain is not None:
        _report_profile(args)
        return
    model = options.model_of(args)
    evidence = options.evidence_of(args, model)
    with options.engine_of(args, model) as engine:
        plan = engine.plan(evidence)
    is_network = isinstance(model, bayesat.BayesianNetwork)
    size = {
        "kind": "Bayesian network" if is_network else "Markov random field",
        "variables": len(model.variables),
        "most_states": max(map(len, model.variables.values()), default=0),
        "tables": len(model.factors),
        "largest_scope": max((len(factor.scope) for factor in model.factors), default=0),
        "table_entries": len(model.graph.weights),
        "zero_entries": int((model.graph.weights == 0).sum()),
    }
    rows = [(key.replace("_", " "), str(value)) for key, value in size.items()]
    data = {"model": size, "plan": dataclasses.asdict(plan)}
    report(args, lambda: f"{table(rows[0], rows[1:])}\n\n{plan}", lambda: data)


def _report_profile(args: Namespace) -> None:
    from bayesat.models.relational.inspection import profile

    options.refuse(args, "--domain", "--evidence", "--evidence-file")
    facts = {
        "kind": "relational Bayesian network",
        **profile(options.relational_of(args))._asdict(),
    }
    shown = facts | {"is_plate_model": "yes" if facts["is_plate_model"] else "no"}
    lines = (f"{k.removeprefix('is_').replace('_', ' '):<17}{v}" for k, v in shown.items())
    report(args, lambda: "\n".join(lines), lambda: {"model": facts})
