"""Draw a model with its posteriors and evidence, or with its most probable explanation."""

from argparse import ArgumentParser, Namespace

import bayesat
from bayesat.cli import options
from bayesat.cli.output import check_output


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a .svg, .png or .dot file; by default, print DOT"
    )
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--mpe", action="store_true", help="show the most probable explanation")
    shown.add_argument("--no-bars", action="store_true", help="show only the graph and evidence")
    options.add_variables(parser)
    options.add_evidence(parser)
    options.add_engine(parser)


def run(args: Namespace) -> None:
    from bayesat.drawing.picture import format_of

    check_output(args)
    if args.output is not None:
        format_of(args.output)
    model = options.model_of(args, everything=args.mpe or not args.variables)
    evidence, variables = options.evidence_of(args, model), options.variables_of(args, model)
    picture = bayesat.draw(model, evidence, variables=variables, bars=False)  # refuses early
    if not args.no_bars:
        with options.engine_of(args, model) as engine:
            answer = (
                engine.mpe(evidence)
                if args.mpe
                else engine.marginals(evidence, variables=variables)
            )
        picture = bayesat.draw(answer, variables=variables)
    if args.output is None:
        print(picture.dot, end="")
    else:
        picture.save(args.output)
