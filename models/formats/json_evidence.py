"""Evidence as JSON: `{"A": "yes", "B": ["low", "mid"], "C": {"yes": 0.8, "no": 0.3}}`."""

import json
from collections import Counter

from bayesat.models.entries import as_entry
from bayesat.models.errors import QueryError
from bayesat.models.evidence import Findings, describe, resolve
from bayesat.models.formats.text import FormatError, line_at
from bayesat.models.model import Model


def read(text: str, model: Model) -> Findings:
    try:
        evidence = json.loads(text, parse_float=as_entry, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise FormatError(f"it is not JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        raise FormatError("it is nested too deeply; evidence has two levels at most") from None
    except ValueError as error:
        raise FormatError(str(error)) from None
    if not isinstance(evidence, dict):
        raise FormatError('evidence maps variables to states, as in {"A": "yes"}', 1)
    findings: Findings = {}
    for name, given in evidence.items():
        try:
            if model.names.position(name) in findings:
                raise QueryError(f"{name!r} is given twice")
            findings |= resolve(model, {name: _as_in_python(name, given)})
        except QueryError as error:
            offset = text.find(json.dumps(name, ensure_ascii=False) + ":")
            raise FormatError(str(error), line_at(text, offset) if offset > 0 else None) from None
    return findings


def write(findings: Findings, model: Model) -> str:
    evidence = describe(model, findings)
    for name, given in evidence.items():
        if isinstance(given, set):
            evidence[name] = [state for state in model.variables[name] if state in given]
    return json.dumps(evidence, ensure_ascii=False, indent=2, default=str) + "\n"  # str: "1/3"


def _as_in_python(name: str, given: object) -> object:
    states = given if isinstance(given, list) else [] if isinstance(given, dict) else [given]
    if any(state is None or isinstance(state, list | dict) for state in states):
        raise QueryError(f"{name!r} takes a state, a list of states, or a number for each state")
    return set(given) if isinstance(given, list) else given


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{twice!r} is given twice")
    return mapping
