"""The names that options take. This module imports nothing, so that `--help` stays quick."""

METHODS = ("naive1", "naive2", "est2", "est")
"""The paper's methods: Naive Methods I and II, the stand-alone est2 test, and estimation alone."""

PROMPT_KINDS = {
    "chat": "chat",
    "completions": "completions",
    "responses": "chat",
    "anthropic": "chat",
    "gemini": "chat",
    "llama-server": "completions",
    "ollama": "chat",
    "ollama-raw": "completions",
}
"""Each API, and what it takes a prompt for: a user's message (chat) or raw text (completions)."""

FIRST_TOKEN_WAYS = ("limit", "stream", "atomic")
"""How a first token is seen: by a limit of one, as the first chunk, or as a reply's beginning."""

PAPER_DRAWS = 8000
"""The draws that the paper's methods may spend, unless told otherwise."""
