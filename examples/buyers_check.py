"""A buyer's check for cron: silent while the host serves the file that is paid for.

thatsmine enroll model-F16.gguf --quantize Q4_K_M,Q4_0,Q2_K -o lineup.fingerprint
python examples/buyers_check.py lineup.fingerprint https://host.example/v1 model-F16.gguf
"""

import sys

import thatsmine

lineup, base_url, paid_for = sys.argv[1:]

try:
    result = thatsmine.identify(lineup, base_url, expect=paid_for, max_draws=5000)
except thatsmine.ThatsmineError as error:
    sys.exit(f"The check could not run: {error}")

if not (result.settled and result.expected in result.plausible):
    sys.exit(str(result))  # cron mails it, with the folder of the evidence
