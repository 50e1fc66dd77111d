"""Write the samples of the current formats: `PYTHONPATH=tests python tests/samples/make.py`.

Once a format has been released its samples stay, so that later releases must still open them.
"""

import os
import shutil
import tempfile
from pathlib import Path

import thatsmine
from support.runs import enrolled, hosting
from thatsmine.fingerprint.sealing import FORMAT_VERSION as FINGERPRINT_VERSION
from thatsmine.record.entries import FORMAT_VERSION as RECORD_VERSION

fingerprint = Path(__file__).parent / f"format-{FINGERPRINT_VERSION}.fingerprint"
record = Path(__file__).parent / f"record-{RECORD_VERSION}"
fingerprint.unlink(missing_ok=True)
shutil.rmtree(record, ignore_errors=True)
with tempfile.TemporaryDirectory() as os.environ["THATSMINE_CACHE"], hosting(1) as host:
    print(thatsmine.audit(enrolled(fingerprint), host.url, out=record, measure_draws=16))
(record / "report.html").unlink()
