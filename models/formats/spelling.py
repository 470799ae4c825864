"""What the writers of networks share: which models a format holds, and under which names.

A name that a format cannot hold is written as an identifier, and a property of the node maps that
back. Other tools' labels are captions, which need not be unique, so they never rename anything.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model
from bayesat.models.network import MAX_EXPANDED, BayesianNetwork

NAMES = "bayesat_names"  # the property: IDENTIFIER=NAME for the node, and then for its states


class Spelling(NamedTuple):
    """A node, or the network, as a file spells it. `names` is its property, if it needs one."""

    name: str
    states: tuple[str, ...]
    names: str


def is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name[0] != "_"


def is_plain(name: str) -> bool:
    """Whether a name survives as the text of an element, or between quotes."""
    return name.isprintable() and name == name.strip() != "" and not ('"' in name or "\\" in name)


def caption(name: str) -> str:
    """A name for other tools to show."""
    return name if name.isprintable() else "".join(c if c.isprintable() else " " for c in name)


def writable(model: Model, form: str) -> BayesianNetwork:
    """The model, if it is a network whose only hidden nodes are parts of noisy ones."""
    if not isinstance(model, BayesianNetwork):
        raise FormatError(
            f"{form} holds only Bayesian networks; save a Markov random field as .uai"
        )
    if any(name.rpartition("~")[0] not in model.noisy for name in model.hidden):
        raise FormatError(f"{form} cannot mark hidden nodes; save this network as UAI (.uai)")
    if not model.variables:
        raise FormatError(f"{form} needs at least one variable")
    return model


def check_expansion(network: BayesianNetwork, noisy: Iterable[str]) -> None:
    """Refuse noisy nodes whose full tables are too large to write."""
    entries = 0
    for name in noisy:
        entries += math.prod(len(network.variables[n]) for n in (*network.parents[name], name))
        if entries > MAX_EXPANDED:
            raise FormatError(
                f"as a table, the noisy node {name!r} passes the limit of {MAX_EXPANDED:,} "
                "entries; UAI (.uai) keeps it small, as does XDSL (.xdsl) if each of its parents "
                "has a state with no effect"
            )


def spellings(
    variables: Mapping[str, tuple[str, ...]],
    fits_node: Callable[[str], bool],
    fits_state: Callable[[str], bool],
) -> dict[str, Spelling]:
    fitted = {states: _fitted(states, fits_state) for states in set(variables.values())}
    spelt = {}
    for (name, states), node in zip(variables.items(), _fitted(variables, fits_node), strict=True):
        written, names = fitted[states], ""
        if node != name or written != states:
            changed = (pair for pair in zip(written, states, strict=True) if pair[0] != pair[1])
            names = " ".join("=".join(map(_quoted, pair)) for pair in [(node, name), *changed])
        spelt[name] = Spelling(node, written, names)
    return spelt


def title_of(network: BayesianNetwork, fits: Callable[[str], bool]) -> Spelling:
    return spellings({network.name: ()}, fits, fits)[network.name]


def restored(identifiers: Iterable[str], names: str) -> list[str]:
    """An identifier that was changed in another tool since it was written stands for itself."""
    pairs = (pair.partition("=") for pair in names.split())
    meant = {unquote(key): unquote(name, errors="surrogatepass") for key, _, name in pairs}
    return [meant.get(identifier, identifier) for identifier in identifiers]


def _quoted(name: str) -> str:
    return quote(name, safe="", errors="surrogatepass")


def _fitted(names: Iterable[str], fits: Callable[[str], bool]) -> tuple[str, ...]:
    """The names that fit, and distinct identifiers that resemble the others."""
    written = list(names)
    fitting = set(filter(fits, written))
    taken = fitting.copy()
    for position, name in enumerate(written):
        if name not in fitting:
            word = "_".join(re.findall("[A-Za-z0-9]+", name))
            word = word if is_identifier(word) and fits(word) else f"x{word}"
            while word in taken:
                word += f"_{position}"
            written[position] = word
            taken.add(word)
    return tuple(written)
