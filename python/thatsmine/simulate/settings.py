"""The decoding settings that a host may hide."""

import math

import msgspec

from thatsmine.errors import InputError

# The least and the greatest value of each number.
RANGES: dict[str, tuple[float, float]] = {
    "temperature": (0, 1e6),
    "top_k": (0, 2**31),
    "top_p": (0, 1),
    "typical_p": (0, 1),
    "min_p": (0, 1),
    "tail_free_z": (0, 1),
    "top_a": (0, 1),
    "top_power": (1, math.inf),
    "eta_cutoff": (0, 1),
    "mirostat": (0, 2),
    "mirostat_tau": (0, 100),
    "mirostat_rate": (0, 1),
    "repetition_penalty": (0.01, 100),
    "frequency_penalty": (-100, 100),
    "presence_penalty": (-100, 100),
    "penalty_window": (0, 2**31),
    "no_repeat_ngram": (0, 1000),
    "random_bias_sd": (0, 100),
    "random_bias_seed": (0, 2**64),
    "tool_penalty": (0, math.inf),
}
LARGEST_BIAS = 1000

# The words for each setting that describe() names when it is not neutral.
PHRASES = {
    "top_k": "top-k {}",
    "top_p": "top-p {:g}",
    "typical_p": "typical sampling {:g}",
    "min_p": "min-p {:g}",
    "tail_free_z": "tail-free sampling {:g}",
    "top_a": "top-a {:g}",
    "top_power": "a floor at the top probability to the power {:g}",
    "eta_cutoff": "eta sampling {:g}",
    "truncate_first": "truncation after temperature",
    "mirostat": "Mirostat {} aiming at {settings.mirostat_tau:g} bits",
    "repetition_penalty": "repetition penalty {:g}",
    "frequency_penalty": "frequency penalty {:g}",
    "presence_penalty": "presence penalty {:g}",
    "penalty_window": "penalties over the last {} tokens",
    "no_repeat_ngram": "no repeated {}-gram",
    "random_bias_sd": "a random bias on every token (standard deviation {:g})",
    "json_mode": "JSON mode",
    "tool_penalty": "tools off (penalty {:g})",
}


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """One host's decoding. The defaults are neutral: they sample the model's own distribution."""

    temperature: float = 1.0  # 0 is greedy
    top_k: int = 0
    top_p: float = 1.0
    typical_p: float = 1.0
    min_p: float = 0.0
    tail_free_z: float = 1.0
    top_a: float = 0.0  # keeps p ≥ top_a · p_max²
    top_power: float = math.inf  # keeps p ≥ p_max ** top_power: the paper's form of top-a and η
    eta_cutoff: float = 0.0
    truncate_first: bool = True  # before temperature as in llama.cpp, or after it as in vLLM
    mirostat: int = 0  # the version, 1 or 2
    mirostat_tau: float = 5.0
    mirostat_rate: float = 0.1
    repetition_penalty: float = 1.0
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    penalty_window: int = 64  # the last tokens of prompt and reply that the penalties see
    no_repeat_ngram: int = 0
    logit_bias: dict[int, float] = {}  # by token id; -inf bans
    random_bias_sd: float = 0.0
    random_bias_seed: int = 0
    json_mode: bool = False
    tool_penalty: float = 0.0  # taken from tokens that open a tool call; inf bans them

    def __post_init__(self) -> None:
        for name, (least, greatest) in RANGES.items():
            if not least <= (value := getattr(self, name)) <= greatest:
                raise InputError(
                    f"The setting {name.replace('_', '-')} is {value}; "
                    f"give a value from {least} to {greatest}."
                )
        for token, bias in self.logit_bias.items():
            if not (abs(bias) <= LARGEST_BIAS or bias == -math.inf):
                raise InputError(
                    f"The bias of token {token} is {bias}; "
                    f"give a value from -{LARGEST_BIAS} to {LARGEST_BIAS}, or -inf to ban it."
                )

    def describe(self) -> str:
        """The temperature and every setting that is not neutral, in one line of plain words."""
        neutral = Settings()
        parts = [f"temperature {self.temperature:g}" if self.temperature else "greedy"]
        parts += [
            phrase.format(getattr(self, name), settings=self)
            for name, phrase in PHRASES.items()
            if getattr(self, name) != getattr(neutral, name)
        ]
        banned = sum(bias == -math.inf for bias in self.logit_bias.values())
        for count, what in ((len(self.logit_bias) - banned, "biased"), (banned, "banned")):
            if count:
                parts.append(f"{count} {what} token{'s' * (count > 1)}")
        return ", ".join(parts)


LLAMA_SERVER_DEFAULTS = Settings(temperature=0.8, top_k=40, top_p=0.95, min_p=0.05)
