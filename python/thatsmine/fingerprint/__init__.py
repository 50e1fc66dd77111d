"""Probe tables as a file, under one hash against which each probe can be disclosed alone."""
