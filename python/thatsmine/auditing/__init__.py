"""Whether a host serves a copy of one model. Nothing here knows of HTTP or llama.cpp."""
