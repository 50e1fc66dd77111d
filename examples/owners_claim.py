"""An owner's claim, from enrolment to a record that anyone can check.

python examples/owners_claim.py model.gguf https://host.example/v1 claim
"""

import sys
from pathlib import Path

import thatsmine

model, base_url, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
folder.mkdir()

# Once, where the weights are. Keep the file secret, and publish its hash somewhere dated.
fingerprint = thatsmine.enroll(model, folder / "model.fingerprint")
print("Publish this first:", fingerprint.hash)

# Later, on any machine.
result = thatsmine.audit(folder / "model.fingerprint", base_url, out=folder / "record")
print(result)

# Whoever is handed the record needs neither the weights nor the fingerprint.
checked = thatsmine.verify(folder / "record", hashes=[fingerprint.hash])
print("Verified:", checked.verdict)
