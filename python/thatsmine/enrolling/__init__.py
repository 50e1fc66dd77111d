"""From models to a fingerprint: search, tabulate, seal, and keep the result for next time."""
