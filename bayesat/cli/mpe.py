"""Print the most probable explanation: the best joint state of all unobserved variables."""

from argparse import ArgumentParser, Namespace

from bayesat.cli import options
from bayesat.cli.explaining import add_explaining, explain


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    add_explaining(parser)


def run(args: Namespace) -> None:
    explain(args, options.model_of(args), None)
