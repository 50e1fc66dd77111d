import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from support.servers import post
from thatsmine.cli.simulate import simulate
from thatsmine.errors import InputError
from thatsmine.simulate.settings import Settings

COMMAND = "from thatsmine.cli.simulate import simulate; simulate()"


def test_every_setting_has_an_option():
    options = {option.name for option in simulate.params}
    assert set(Settings.__struct_fields__) - options == {"logit_bias"}


def test_serves_the_chosen_settings_until_interrupted(model):
    (blue,) = model.vocabulary.ids_showing(" blue")
    options = ["--port", "0", "--preset", "llama-server", "--top-k", "5", "--temperature-first"]
    biases = ["--bias", " red", "200", "--bias", f"id:{blue}", "100", "--ban", " red"]
    command = [sys.executable, "-c", COMMAND, model.path, *options, *biases]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            base_url = process.stdout.readline().split()[-1]
            assert process.stdout.readline() == (
                "Hidden settings: temperature 0.8, top-k 5, top-p 0.95, min-p 0.05, "
                "truncation after temperature, 1 biased token, 1 banned token\n"
            )
            reply = post(f"{base_url}/completions", {"prompt": "Roses are", "max_tokens": 1})
            assert reply["choices"][0]["text"] == " blue"
            process.send_signal(signal.SIGINT)
            assert process.wait(60) >= 0  # it left by itself, and no signal killed it
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--top-p", "1.5"], "top-p is 1.5"),
        (["--temperature", "nan"], "temperature is nan"),
        (["--ban", "two words"], "not a single token"),
        (["--ban", "id:99999"], "no token 99999"),
        (["--api-key-env", "THATSMINE_UNSET"], "THATSMINE_UNSET is empty"),
    ],
)
def test_bad_options(model, options, cause):
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(simulate, [str(model.path), *options], catch_exceptions=False)
