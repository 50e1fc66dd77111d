"""The functions that `import thatsmine` offers. docs/library.md shows them at work."""
