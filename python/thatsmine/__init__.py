"""Does this API serve my model?"""

from importlib import import_module
from typing import TYPE_CHECKING

from thatsmine.errors import EndpointError, InputError, ThatsmineError

if TYPE_CHECKING:
    from thatsmine.auditing.options import Options
    from thatsmine.auditing.result import AuditResult
    from thatsmine.auditing.run import Progress, audit, audit_async
    from thatsmine.model import Model

__all__ = [
    "AuditResult",
    "EndpointError",
    "InputError",
    "Model",
    "Options",
    "Progress",
    "ThatsmineError",
    "audit",
    "audit_async",
]

# Loaded on first use, so that importing the package loads neither NumPy nor llama.cpp.
_HOMES = {
    "AuditResult": "auditing.result",
    "Model": "model",
    "Options": "auditing.options",
    "Progress": "auditing.run",
    "audit": "auditing.run",
    "audit_async": "auditing.run",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'thatsmine' has no attribute {name!r}")
    return getattr(import_module(f"thatsmine.{_HOMES[name]}"), name)
