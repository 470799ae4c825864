"""Everything that bayesat raises on purpose."""

from collections.abc import Mapping


class BayesatError(Exception):
    """The base of all our errors. The message is meant for the user."""


class ModelError(BayesatError, ValueError):
    """A model is ill-formed. `variable` names the culprit where there is one."""

    def __init__(self, message: str, variable: str | None = None) -> None:
        super().__init__(message)
        self.variable = variable


class FileError(BayesatError):
    """A file cannot be read or written. Lines count from 1."""

    def __init__(self, cause: str, path: str, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause, self.path, self.line = cause, path, line

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.cause}"


class QueryError(BayesatError, ValueError):
    """A query, its evidence or an option makes no sense for this model or solver."""


class UnknownName(QueryError, KeyError):
    """A value matches no variable or state."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would quote it


class ImpossibleEvidence(BayesatError):
    """The evidence has probability zero.

    `conflict` holds findings that cannot hold together, and could without any one of them.
    It is empty when the model itself gives every assignment weight zero.
    """

    def __init__(self, message: str, conflict: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.conflict = dict(conflict or {})


class ImpossibleConstraints(ImpossibleEvidence):
    """The constraints cannot hold: by themselves, in this model, or under the evidence."""


class LimitExceeded(BayesatError):
    """The work does not fit the time limit, the memory limit or a stated cap.

    `needed_bytes` is the estimated need, when memory is what ran short. When a count was asked
    for, `bounds` are a guaranteed lower and upper bound on the log partition function.
    """

    def __init__(
        self,
        message: str,
        needed_bytes: float | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(message)
        self.needed_bytes, self.bounds = needed_bytes, bounds


class SolverError(BayesatError):
    """A solver ended without an answer."""
