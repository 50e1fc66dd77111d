"""A result as people read it: in a terminal, in a notebook, or as one self-contained page."""
