"""What a picture says about a model, an answer or a learned graph."""

from collections.abc import Collection, Iterable, Mapping

from bayesat.drawing import dot
from bayesat.drawing.dot import EXPLAINED, OBSERVED, Card
from bayesat.drawing.picture import Picture
from bayesat.drawing.skeleton import Skeleton
from bayesat.engine import Engine
from bayesat.engine_base import Variables
from bayesat.learning.result import LearnedGraph
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.evidence import Evidence, Findings, is_event, resolve
from bayesat.models.labels import Labels
from bayesat.models.model import Model, names_in
from bayesat.results import Explanation, Marginals

MAX_UNASKED = 100  # variables in a picture that a notebook shows by itself


def draw(
    subject: Model | LearnedGraph | Marginals | Explanation,
    evidence: Evidence | None = None,
    explanation: Explanation | None = None,
    *,
    variables: Variables | None = None,
    bars: bool = True,
) -> Picture:
    """A model with its posteriors given `evidence`, or else with an explanation's states.

    Marginals and explanations know their model and evidence, and can be drawn by themselves.
    `variables` keeps only those, with the links among them. `bars=False` computes nothing.
    """
    if not isinstance(subject, Model | LearnedGraph | Marginals | Explanation):
        kind = type(subject).__name__
        raise QueryError(f"draw takes a model, a learned graph or a query's answer, not a {kind}")
    if not isinstance(subject, Model) and (evidence is not None or explanation is not None):
        raise QueryError("evidence and an explanation can be drawn only on a model")
    if isinstance(subject, LearnedGraph):
        return _learned(subject, _chosen(Labels(subject.parents), variables))

    answer: Marginals | Explanation | None = explanation
    if isinstance(subject, Model):
        model, findings = subject, resolve(subject, evidence)
        if explanation is not None:
            findings = _findings_behind(explanation, model, None if evidence is None else findings)
    elif subject._model is None:
        raise QueryError(
            "a decoded explanation needs its model: draw(model, evidence, explanation)"
        )
    else:
        model, findings, answer = subject._model, subject._findings, subject
    skeleton = Skeleton.of_model(model, _chosen(model.names, variables))
    if answer is None and bars:
        answer = Engine(model).marginals(evidence, variables=skeleton.names)

    cards, caption = _observed(model, findings), []
    if isinstance(answer, Explanation):
        for name, state in answer.assignment.items():
            cards[name] = Card(EXPLAINED, cards.get(name, Card()).note, state)
        caption = [f"explanation of log weight {answer.log_weight:.6f}, {answer.status}"]
    elif answer is not None and bars:
        cards |= _posteriors(answer, cards, skeleton.names)
    return Picture(dot.source(skeleton, cards, caption))


def notebook_svg(subject: Model | LearnedGraph | Marginals | Explanation) -> str | None:
    """None leaves a notebook with the text. Showing a model must not start a query."""
    owner = subject._model if isinstance(subject, Marginals | Explanation) else subject
    if owner is None:
        return None
    if len(owner.variables if isinstance(owner, Model) else owner.parents) > MAX_UNASKED:
        return None
    try:
        return draw(subject, bars=not isinstance(subject, Model))._repr_svg_()
    except LimitExceeded:
        return None


def _chosen(names: Labels, variables: Variables | None) -> Collection[str]:
    if variables is None:
        return names.positions
    return dict.fromkeys(names.names[names.position(name)] for name in names_in(variables))


def _findings_behind(explanation: Explanation, model: Model, given: Findings | None) -> Findings:
    if not isinstance(explanation, Explanation):
        raise QueryError("an explanation is what engine.mpe or engine.marginal_map returns")
    if explanation._model is None:
        resolve(model, explanation.assignment)
        return given or {}
    if list(explanation._model.variables.items()) != list(model.variables.items()):
        raise QueryError("the explanation is of another model")
    if given is not None and given != explanation._findings:
        raise QueryError("the explanation was found under other evidence")
    return explanation._findings


def _observed(model: Model, findings: Findings) -> dict[str, Card]:
    cards = {}
    for variable, name in enumerate(model.variables):
        finding = findings.get(variable)
        if isinstance(finding, int):
            cards[name] = Card(OBSERVED, "observed", model.states[variable].names[finding])
        elif finding is not None:
            cards[name] = Card(OBSERVED, "states ruled out" if is_event(finding) else "likelihood")
    return cards


def _posteriors(
    marginals: Marginals, observed: Mapping[str, Card], names: Iterable[str]
) -> dict[str, Card]:
    cards, asked = {}, set(marginals)
    for name in filter(asked.__contains__, names):
        card = observed.get(name, Card())
        if card.state is None:
            bars = {state: float(p) for state, p in marginals[name].items()}
            cards[name] = Card(card.tone, card.note, bars=bars)
    return cards


def _learned(graph: LearnedGraph, names: Collection[str]) -> Picture:
    compelled, reversible = graph.equivalence_class
    caption = [f"score {graph.score:.6f}, {graph.status}"]
    if reversible:
        caption.append("dashed: an equivalent graph reverses the arc")
    skeleton = Skeleton.of_arcs(names, compelled + reversible, reversible)
    return Picture(dot.source(skeleton, {}, caption))
