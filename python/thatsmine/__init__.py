"""Does this API serve my model?"""

from importlib import import_module
from typing import TYPE_CHECKING

from thatsmine.errors import EndpointError, InputError, RecordError, ThatsmineError

if TYPE_CHECKING:
    from thatsmine.auditing.result import AuditResult
    from thatsmine.draws import Answer, Ask, Suspect
    from thatsmine.fingerprint.sealing import Fingerprint
    from thatsmine.identifying.result import IdentifyResult
    from thatsmine.library.functions import (
        audit,
        audit_async,
        enroll,
        identify,
        identify_async,
        result_schema,
        start_audit,
        start_identify,
        verify,
    )
    from thatsmine.model import LogitSource, Model
    from thatsmine.running.progress import Progress
    from thatsmine.running.session import Session

__all__ = [
    "Answer",
    "Ask",
    "AuditResult",
    "EndpointError",
    "Fingerprint",
    "IdentifyResult",
    "InputError",
    "LogitSource",
    "Model",
    "Progress",
    "RecordError",
    "Session",
    "Suspect",
    "ThatsmineError",
    "audit",
    "audit_async",
    "enroll",
    "identify",
    "identify_async",
    "result_schema",
    "start_audit",
    "start_identify",
    "verify",
]

# Loaded on first use, so that importing the package loads neither NumPy nor llama.cpp.
_HOMES = {
    "Answer": "draws",
    "Ask": "draws",
    "AuditResult": "auditing.result",
    "Fingerprint": "fingerprint.sealing",
    "IdentifyResult": "identifying.result",
    "LogitSource": "model",
    "Model": "model",
    "Progress": "running.progress",
    "Session": "running.session",
    "Suspect": "draws",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'thatsmine' has no attribute {name!r}")
    return getattr(import_module(f"thatsmine.{_HOMES.get(name, 'library.functions')}"), name)
