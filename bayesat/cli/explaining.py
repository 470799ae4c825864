"""What `mpe` and `map` share: the best explanation, a ranking, or a threshold question."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bayesat.cli import options, uai
from bayesat.cli.output import add_output, report, report_ranking
from bayesat.models.errors import QueryError

if TYPE_CHECKING:
    from bayesat.models.model import Model
    from bayesat.results import Explanation, Verdict


def add_explaining(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("ranks and thresholds")
    group.add_argument("-k", metavar="N", type=options.rank, help="the N best, in order")
    group.add_argument("--rank", metavar="K", type=options.rank, help="the K-th best alone")
    group.add_argument(
        "--between", metavar=("LOW", "HIGH"), nargs=2, help="only weights in this closed interval"
    )
    group.add_argument("--exceeds", metavar="Q", help="is some explanation's weight above Q?")
    options.add_exact(parser)
    options.add_do(parser)
    options.add_evidence(parser)
    options.add_constraints(parser, "a condition on explanations")
    options.add_engine(parser)
    add_output(parser, uai=True)


def explain(args: Namespace, model: Model, variables: Sequence[str] | None) -> None:
    """Explain `variables`; if None, all that are unobserved."""
    options.refuse(args, "--exceeds", "-k", "--rank", "--between", "--uai")
    options.refuse(args, "-k", "--rank", "--uai")
    evidence = options.evidence_of(args, model)
    query: dict[str, Any] = {"constraints": options.constraint_of(args, model)}
    with options.engine_of(args, model) as engine:
        if args.exceeds is not None:
            verdict = engine.mpe_exceeds(args.exceeds, evidence, variables=variables, **query)
            report_verdict(args, verdict)
            return
        query["exact"] = args.exact
        if args.k or args.rank or args.between:
            query |= {"variables": variables, "between": args.between}
            if args.k:
                ranking = engine.explanations(evidence, k=args.k, **query)
                report_ranking(args, ranking, args.k, "explanations", _table)
                return
            found = engine.kth_mpe(args.rank or 1, evidence, **query)
        elif variables is None:
            found = engine.mpe(evidence, **query)
        else:
            found = engine.marginal_map(variables, evidence, **query)
    _report_one(args, model, evidence, found, is_marginal=variables is not None)


def report_verdict(args: Namespace, verdict: Verdict) -> None:
    word, witness = "yes" if verdict else "no", verdict.witness
    report(
        args,
        lambda: word if witness is None else f"{word}\n{witness}",
        lambda: {"exceeds": bool(verdict), "witness": witness and witness.to_dict()},
    )


def _report_one(
    args: Namespace,
    model: Model,
    evidence: Mapping[str, object],
    found: Explanation | None,
    is_marginal: bool,
) -> None:
    if found is None:
        absence = f"no explanation{' in the interval' * bool(args.between)} has that rank"
        if args.uai:
            raise QueryError(absence)
        report(args, lambda: f"none: {absence}", lambda: None)
    elif args.uai:
        states = found.assignment if is_marginal else {**evidence, **found.assignment}
        report(args, lambda: (uai.mmap if is_marginal else uai.mpe)(model, states), found.to_dict)
        if found.status == "feasible":  # the format has no place to say so
            logs = f"log weight {found.log_weight:.6f}, bound {found.bound:.6f}"
            print(f"bayesat: feasible, not proven optimal: {logs}", file=sys.stderr)
    else:
        report(args, lambda: str(found), found.to_dict)


def _table(ranking: Sequence[Explanation]) -> str:
    from bayesat.results import table

    if not ranking:
        return "none: no explanation lies in the interval"
    rows = [(rank, e.weight, *e.assignment.values()) for rank, e in enumerate(ranking, 1)]
    return table(("rank", "weight", *ranking[0].assignment), rows)
