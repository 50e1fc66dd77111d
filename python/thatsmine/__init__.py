"""Does this API serve my model?"""

from typing import TYPE_CHECKING

from thatsmine.errors import EndpointError, InputError, RecordError, ThatsmineError
from thatsmine.lazy import lazy_names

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
else:  # so that importing the package loads neither NumPy nor llama.cpp
    __getattr__ = lazy_names(
        __name__,
        {
            "auditing.result": ["AuditResult"],
            "draws": ["Answer", "Ask", "Suspect"],
            "fingerprint.sealing": ["Fingerprint"],
            "identifying.result": ["IdentifyResult"],
            "library.functions": [
                *("audit", "audit_async", "identify", "identify_async", "enroll", "verify"),
                *("start_audit", "start_identify", "result_schema"),
            ],
            "model": ["LogitSource", "Model"],
            "running.progress": ["Progress"],
            "running.session": ["Session"],
        },
    )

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


def __dir__() -> list[str]:
    """So that a notebook completes the names that have not been loaded yet."""
    return __all__
