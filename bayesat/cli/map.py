"""Print the marginal MAP: the best joint state of some variables, with all others summed out."""

from argparse import ArgumentParser, Namespace

from bayesat.cli import options
from bayesat.cli.explaining import add_explaining, explain
from bayesat.cli.output import check_output
from bayesat.models.errors import QueryError


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_variables(parser)
    add_explaining(parser)


def run(args: Namespace) -> None:
    check_output(args)
    model = options.model_of(args, everything=args.uai)
    variables = options.variables_of(args, model)
    if variables is None:
        raise QueryError("map needs variables: name them with -v or --query-file, or use mpe")
    explain(args, model, variables)
