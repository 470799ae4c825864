"""The domains of relational networks, in Primula's XML (`.rdef`)."""

import re
from xml.parsers import expat

from bayesat.models.errors import BayesatError
from bayesat.models.formats.text import FormatError
from bayesat.models.relational.domain import Domain


def read(text: str) -> Domain:
    """The objects and the predefined relations."""
    parser, path = expat.ParserCreate(), list[str]()
    objects: list[str] = []
    facts: dict[str, list[tuple[str, ...]]] = {}
    lines: dict[tuple[str, ...], int] = {}

    def refuse(cause: str) -> None:
        raise FormatError(cause, parser.CurrentLineNumber)

    def start(tag: str, given: dict[str, str]) -> None:
        path.append(tag)
        if tag == "Rel" and given.get("type") == "predefined":
            if given.get("valtype", "boolean") != "boolean" or given.get("default") == "true":
                refuse(f"{given.get('name')} is numeric or true by default, which we do not read")
            facts[given.get("name", "")] = []
        elif tag == "Domain" and objects:
            refuse("it holds several domains, and a network takes one")
        elif tag == "obj":
            objects.append(given.get("name", ""))
        elif tag == "d" and "PredefinedRels" not in path:
            refuse("it holds observations (ProbabilisticRelsCase); give those as evidence instead")
        elif tag == "d":
            arguments, value = given.get("args", ""), given.get("val", "").lower()
            if given.get("rel") not in facts or value not in ("true", "false"):
                refuse(f"{given.get('rel')} is not a predefined relation that is true or false")
            if not re.fullmatch(r"\s*(\([^()]*\)\s*)*", arguments):
                refuse(f"the arguments {arguments!r} should read as (a,b)(c,d)")
            for listed in re.findall(r"\(([^()]*)\)", arguments or "()") if value == "true" else ():
                fact = tuple(filter(None, map(str.strip, listed.split(","))))
                facts[given["rel"]].append(fact)
                lines[fact] = parser.CurrentLineNumber

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: path.pop()
    parser.EntityDeclHandler = lambda *_: refuse("it declares an entity, which we do not expand")
    try:
        parser.Parse(text, True)
        return Domain(objects, facts)
    except expat.ExpatError as error:
        raise FormatError(f"it is not XML: {expat.ErrorString(error.code)}", error.lineno) from None
    except BayesatError as error:
        known = set(objects)
        line = next((line for fact, line in lines.items() if not known.issuperset(fact)), None)
        raise FormatError(str(error), line) from None
