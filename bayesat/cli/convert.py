"""Write a model in the format that the new file's name gives, as in alarm.uai or alarm.bif.gz."""

from argparse import ArgumentParser, Namespace

import bayesat
from bayesat.cli import options
from bayesat.cli.output import check_output
from bayesat.models.errors import QueryError


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("file", metavar="FILE", nargs="?", help="the file to write")
    parser.add_argument("-o", "--output", metavar="FILE", help="the same, as in other commands")


def run(args: Namespace) -> None:
    if (args.file is None) == (args.output is None):
        raise QueryError("name one file to write, as in: bayesat convert asia asia.uai")
    check_output(args, args.file)
    bayesat.save(options.model_of(args), args.file or args.output or "")
