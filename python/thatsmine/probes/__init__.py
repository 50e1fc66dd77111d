"""Prompts that tell the owner's model from others, and what that model says to them."""
