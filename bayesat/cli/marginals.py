"""Print the distribution of each variable given the evidence, or a joint table of a few."""

from argparse import ArgumentParser, Namespace

from bayesat.cli import options, uai
from bayesat.cli.output import add_output, check_output, report
from bayesat.models.errors import QueryError


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_variables(parser)
    parser.add_argument("--joint", action="store_true", help="one table over those variables")
    parser.add_argument(
        "--cases", metavar="FILE", action=options.Once, help="answer for each row of a CSV file"
    )
    parser.add_argument("--fill", action="store_true", help="fill in the gaps of those rows")
    parser.add_argument(
        "--copy",
        metavar="COLUMN",
        action="append",
        default=[],
        help="a column of the cases that is no finding, whatever it looks like; repeatable",
    )
    parser.add_argument(
        "--missing",
        metavar="TEXT",
        action="append",
        default=[],
        help="marks a gap in the cases, like ? and *; repeatable",
    )
    options.add_exact(parser)
    options.add_do(parser)
    options.add_evidence(parser)
    options.add_constraints(parser, "further evidence")
    options.add_engine(parser)
    add_output(parser, uai=True)


def run(args: Namespace) -> None:
    check_output(args)
    if args.cases is not None:
        from bayesat.cli import cases

        options.refuse(args, "--cases", "--joint", "--exact", "--json", "--uai", "--constraint")
        cases.run(args)
        return
    for name in (name for name in ("fill", "copy", "missing") if getattr(args, name)):
        raise QueryError(f"--{name} needs a file of cases: name it with --cases")
    options.refuse(args, "--uai", "--joint", "--variables", "--query-file")
    model = options.model_of(args, everything=not args.variables)
    evidence, variables = options.condition_of(args, model), options.variables_of(args, model)
    if args.joint and not variables:
        raise QueryError("--joint needs variables: name them with -v or --query-file")
    if args.joint and variables:
        with options.engine_of(args, model) as engine:
            joint = engine.joint(variables, evidence, exact=args.exact)
        rows = ({"states": states, "probability": p} for states, p in joint.items())
        report(args, lambda: str(joint), lambda: {"variables": joint.variables, "rows": [*rows]})
    else:
        with options.engine_of(args, model) as engine:
            marginals = engine.marginals(evidence, variables=variables, exact=args.exact)
        report(args, lambda: uai.mar(marginals) if args.uai else str(marginals), marginals.to_dict)
