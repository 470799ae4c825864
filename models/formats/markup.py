"""XML as a tree whose elements know their lines. No entity is expanded, and nothing is fetched."""

from dataclasses import dataclass
from typing import NoReturn
from xml.parsers import expat

from bayesat.models.formats.text import FormatError

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


@dataclass(frozen=True, slots=True)
class Element:
    tag: str  # in lower case
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    pieces: list[str]

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def texts(self, tag: str) -> list[str]:
        return [child.text for child in self.all(tag)]

    def words(self, tag: str) -> list[str]:
        return " ".join(self.texts(tag)).split()

    def one(self, tag: str) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            raise FormatError(f"<{self.tag}> needs one <{tag}>, and has {len(found)}", self.line)
        return found[0]


def parse(content: bytes, root: str, form: str) -> Element:
    """The document's element, which must be `root`. Expat obeys the declared encoding."""
    parser = expat.ParserCreate()
    path = [Element("", {}, 1, [], [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.lower(), attributes, parser.CurrentLineNumber, [], [])
        path[-1].children.append(element)
        path.append(element)

    def refuse(name: str, *_: object) -> NoReturn:
        raise ValueError(f"the entity {name!r} is refused; write its text in its place")

    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: path.pop()
    parser.CharacterDataHandler = lambda text: path[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        line = b"".join(content.splitlines()[error.lineno - 1 : error.lineno])
        near = line[max(0, error.offset - 20) : error.offset + 40].decode(errors="replace").strip()
        cause = f"it is not well-formed XML, near {near!r}: {expat.ErrorString(error.code)}"
        if not content[parser.ErrorByteIndex :][:1].isascii():
            cause += "; is it in the encoding that it declares (UTF-8, if none)?"
        raise FormatError(cause, error.lineno) from None
    except (ValueError, LookupError) as error:  # an entity, or an encoding that expat lacks
        raise FormatError(str(error), parser.CurrentLineNumber) from None
    [document] = path[0].children
    if document.tag != root:
        cause = f"{form} opens with <{root}>, and this file with <{document.tag}>"
        raise FormatError(cause, document.line)
    return document


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)
