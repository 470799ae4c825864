"""Print the most probable explanation: the best joint state of all unobserved variables."""

from argparse import ArgumentParser, Namespace

from bayesat.cli import options
from bayesat.cli.output import add_output, report


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_evidence(parser)
    options.add_engine(parser)
    add_output(parser)


def run(args: Namespace) -> None:
    model = options.model_of(args)
    evidence = options.evidence_of(args, model)
    with options.engine_of(args, model) as engine:
        best = engine.mpe(evidence)
    report(args, lambda: str(best), best.to_dict)
