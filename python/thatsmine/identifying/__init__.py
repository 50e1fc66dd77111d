"""Which of several files a host serves. Nothing here knows of HTTP or llama.cpp."""
