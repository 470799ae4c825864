"""Optional libraries."""

import importlib
from typing import Any

from bayesat.models.errors import SolverError


def require(module: str, extra: str, purpose: str) -> Any:
    """The module, or an error that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise SolverError(f"{purpose} needs {library}: pip install 'bayesat[{extra}]'") from error
