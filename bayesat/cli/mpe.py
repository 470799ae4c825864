"""Print the most probable explanation: the best joint state of all unobserved variables."""

from argparse import ArgumentParser, Namespace

from bayesat.cli import options
from bayesat.cli.explaining import add_explaining, explain
from bayesat.cli.output import check_output


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    add_explaining(parser)


def run(args: Namespace) -> None:
    check_output(args)
    explain(args, options.model_of(args), None)
