"""One audit, from probes to a verdict."""
