"""Runs, from models to a recorded result: where the probes, the client and the statistics meet."""
