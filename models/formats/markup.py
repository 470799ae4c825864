"""XML as a tree, whose lines are only counted for an error. Nothing is expanded or fetched."""

from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bayesat.models.formats.text import FormatError

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


class Document:
    """`root` must be the document's element. Tags are put in lower case."""

    def __init__(self, content: bytes, root: str, form: str) -> None:
        self._content = content
        builder, parser = TreeBuilder(), expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler = builder.data
        _parse(parser, content)
        self.root = builder.close()
        for element in self.root.iter():
            element.tag = element.tag.lower()
        if self.root.tag != root:
            cause = f"{form} opens with <{root}>, and this file with <{self.root.tag}>"
            raise self.error(cause, self.root)

    def one(self, parent: Element, tag: str) -> Element:
        found = parent.findall(tag)
        if len(found) != 1:
            raise self.error(f"<{parent.tag}> needs one <{tag}>, and has {len(found)}", parent)
        return found[0]

    def line_of(self, element: Element) -> int:
        parser, lines = expat.ParserCreate(), []
        parser.StartElementHandler = lambda *_: lines.append(parser.CurrentLineNumber)
        _parse(parser, self._content)
        return lines[list(self.root.iter()).index(element)]

    def error(self, cause: str, element: Element) -> FormatError:
        return FormatError(cause, self.line_of(element))


def text_of(element: Element) -> str:
    return ("".join(element.itertext()) if len(element) else element.text or "").strip()


def texts(parent: Element, tag: str) -> list[str]:
    return list(map(text_of, parent.findall(tag)))


def words(parent: Element, tag: str) -> list[str]:
    return " ".join(map(text_of, parent.findall(tag))).split()


def escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace('"', "&quot;")
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _parse(parser: expat.XMLParserType, content: bytes) -> None:
    """Expat obeys the declared encoding."""

    def refuse(name: str, *_: object) -> NoReturn:
        raise ValueError(f"the entity {name!r} is refused; write its text in its place")

    parser.buffer_text = parser.specified_attributes = True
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
