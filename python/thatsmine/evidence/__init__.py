"""Statistics on counts of first tokens. Nothing here knows of HTTP or llama.cpp."""
