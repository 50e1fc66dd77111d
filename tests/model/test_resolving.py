import hashlib
import json
import os

import huggingface_hub.hf_api
import pytest
from aiohttp import web

from model.mocks import serving
from model.tiny import write_model
from support.servers import LOCALHOST
from thatsmine.errors import EndpointError, InputError
from thatsmine.model import Loader, resolve

WEIGHTS = "application/vnd.ollama.image.model"
COMMIT = "c" * 40


class Hub:
    """The routes of huggingface.co that its client uses, over files held in memory."""

    def __init__(self):
        self.repos, self.asked, self.down = {}, [], False

    async def answer(self, request):
        self.asked.append(request.path)
        repo = f"{request.match_info['owner']}/{request.match_info['name']}"
        if self.down:
            raise web.HTTPForbidden
        if repo not in self.repos:
            raise web.HTTPNotFound(headers={"X-Error-Code": "RepoNotFound"})
        files = self.repos[repo]
        if files is None:
            raise web.HTTPForbidden(headers={"X-Error-Code": "GatedRepo"})
        if "file" not in request.match_info:
            listed = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
            return web.json_response(listed)
        content = files[request.match_info["file"]]
        etag = f'"{hashlib.sha256(content).hexdigest()}"'
        return web.Response(body=content, headers={"X-Repo-Commit": COMMIT, "ETag": etag})

    def serving(self):
        return serving(
            web.get("/api/models/{owner}/{name}/tree/main", self.answer),
            web.get("/{owner}/{name}/resolve/{revision}/{file:.+}", self.answer),
        )


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub, constants = Hub(), huggingface_hub.constants
    with hub.serving() as url:
        monkeypatch.setenv("NO_PROXY", LOCALHOST)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", url)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield hub


class Store:
    def __init__(self, root):
        self.root = root
        (root / "blobs").mkdir(parents=True)

    def blob(self, content):
        digest = hashlib.sha256(content).hexdigest()
        (self.root / "blobs" / f"sha256-{digest}").write_bytes(content)
        return f"sha256:{digest}"

    def manifest(self, *layers):
        listed = [{"mediaType": kind, "digest": self.blob(content)} for kind, content in layers]
        return json.dumps({"schemaVersion": 2, "layers": listed}).encode()

    def add(self, place, manifest):
        (self.root / place).parent.mkdir(parents=True, exist_ok=True)
        (self.root / place).write_bytes(manifest)

    def pull(self, name, content):
        manifest = self.manifest((WEIGHTS, content), ("application/vnd.ollama.image.license", b""))
        self.add(f"manifests/{name}", manifest)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))
    monkeypatch.chdir(tmp_path)
    return Store(tmp_path / "ollama")


def content(name):
    return resolve(name).path.read_bytes()


def refusal(name, error=InputError):
    with pytest.raises(error) as caught:
        Loader(threads=1).open(name)
    assert str(caught.value).isprintable()
    return str(caught.value)


def test_folder_with_one_model_is_that_model(tmp_path):
    first = write_model(tmp_path / "m.gguf", tensors_per_shard=7)
    (tmp_path / "mmproj-m-F16.gguf").touch()
    assert resolve(tmp_path) == resolve(first) == (first.name, first)
    (tmp_path / "other.gguf").touch()
    assert f"give one of {first.name}, other.gguf" in refusal(tmp_path)


def test_any_file_name_opens_and_is_shown_safely(tmp_path):
    path = write_model(tmp_path / "m.gguf").rename(tmp_path / "é\x1b[2J.gguf")
    with Loader(threads=1).open(path.name) as model:
        assert [model.name] == list(model.shard_hashes) == [r"é\x1b[2J.gguf"]


def test_safetensors_get_the_command_that_converts_them(tmp_path):
    (folder := tmp_path / "my model").mkdir()
    assert "no model in it" in refusal(folder)
    (folder / "model.safetensors").touch()
    for name in ("my model", "my model/model.safetensors"):
        assert "convert_hf_to_gguf.py 'my model' --outfile 'my model.gguf'" in refusal(name)


@pytest.mark.parametrize(
    "name", ["a/b.gguf", "./a/b", "ollama/b", "absent", "a:b", "a/b/c/d/e", "", "a\0b", "x" * 9999]
)
def test_mistyped_paths_are_not_sent_to_the_hub(hub, name):
    assert "give the path" in refusal(name)
    assert not hub.asked


def test_ollama_names(store, hub, tiny):
    store.pull("registry.ollama.ai/library/tiny/latest", tiny.path.read_bytes())
    store.pull("registry.ollama.ai/library/tiny/1b", b"1b")
    store.pull("registry.ollama.ai/me/tiny/Q8", b"mine")
    store.pull("hf.co/me/Tiny-GGUF/Q4_0", b"mirrored")
    with Loader(threads=1).open("tiny") as model:
        assert (model.name, model.sha256) == ("tiny:latest", tiny.sha256)
    assert content("tiny:1b") == content("ollama://Tiny:1B") == content("library/tiny:1b") == b"1b"
    assert content("me/tiny:q8") == content("me/tiny") == b"mine"
    assert content("hf.co/me/tiny-gguf:Q4_0") == b"mirrored"
    assert "ollama list" in refusal("tiny:2b")
    assert not hub.asked


def test_newer_ollama_layout_wins_and_may_list_runners(store):
    store.pull("registry.ollama.ai/library/tiny/latest", b"old")
    pulled = store.blob(store.manifest((WEIGHTS, b"new")))
    listed = [{"digest": "sha256:" + "0" * 64, "runner": "mlx"}, {"digest": pulled}]
    manifest = json.dumps({"manifests": listed}).encode()
    store.add("manifests-v2/ollama.com/library/tiny/latest", manifest)
    assert content("tiny") == b"new"


def test_ollama_models_that_cannot_be_used(store):
    for tag, manifest, cause in [
        ("cloud", b'{"layers": null}', "no GGUF file"),
        ("cut", b'{"layers": [', "ollama pull tiny:cut"),
        ("odd", b'{"layers": [{"mediaType": "", "digest": "../x"}]}', "ollama pull"),
        ("lora", store.manifest((WEIGHTS, b""), (WEIGHTS[:-5] + "adapter", b"")), "LoRA"),
        ("two", store.manifest((WEIGHTS, b"1"), (WEIGHTS, b"2")), "several GGUF files"),
    ]:
        store.add(f"manifests/registry.ollama.ai/library/tiny/{tag}", manifest)
        assert cause in refusal(f"tiny:{tag}")
    assert "one of tiny:cloud, tiny:cut, tiny:lora, tiny:odd, tiny:two" in refusal("tiny")


def test_split_model_from_the_hub_loads_and_then_needs_no_hub(hub, tmp_path, tiny):
    write_model(tmp_path / "m-F32.gguf", tensors_per_shard=7)
    shards = {f"F32/{shard.name}": shard.read_bytes() for shard in tmp_path.glob("*.gguf")}
    hub.repos["me/m"] = shards | {"m-Q8_0.gguf": b"other"}
    with Loader(threads=1).open("me/m:f32") as model:
        assert (model.logits(["ab"]) == tiny.logits(["ab"])).all()
    assert not any("Q8_0" in path for path in hub.asked)
    hub.down = True
    assert resolve("me/m:F32").path == model.path
    assert "network" in refusal("me/other", EndpointError)


def test_quantization_is_a_whole_part_of_the_name(hub):
    names = ["m-F16", "m-BF16", "mmproj-F16", "m.Q4_K_M", "m-Q2_K", "m-Q2_K_L", "m-UD-Q2_K"]
    hub.repos["me/m"] = {f"{name}.gguf": name.encode() for name in names}
    assert content("me/m:f16") == b"m-F16"
    assert content("hf://me/m:Q4_K_M") == b"m.Q4_K_M"
    assert content("me/m:m-Q2_K.gguf") == b"m-Q2_K"
    assert refusal("me/m:Q2_K").endswith("one of m-Q2_K.gguf, m-UD-Q2_K.gguf.")
    for name in ("me/m", "me/m:Q4_K"):
        assert "one of BF16, F16, m-Q2_K.gguf, Q2_K_L, m-UD-Q2_K.gguf, Q4_K_M." in refusal(name)


@pytest.mark.parametrize(
    "address",
    [
        "https://huggingface.co/me/m/blob/main/Q8/m-Q8_0.gguf",
        "https://huggingface.co/me/m/resolve/main/Q8/m-Q8_0.gguf?download=true",
        "huggingface.co/me/m/blob/main/Q8/m-Q8_0.gguf",
        "hf.co/me/m:Q8_0",
        "https://huggingface.co/me/one/tree/main",
        "https://huggingface.co/me/one/",
    ],
)
def test_a_pasted_address_names_the_same_file(hub, address):
    hub.repos["me/one"] = {"Q8/m-Q8_0.gguf": b"wanted"}
    hub.repos["me/m"] = hub.repos["me/one"] | {"m-F16.gguf": b"other"}
    assert content(address) == b"wanted"


def test_repositories_that_cannot_be_used(hub):
    hub.repos = {"me/gated": None, "me/raw": {"model.safetensors": b""}, "me/empty": {}}
    assert "accept its terms" in refusal("me/gated")
    assert "hf download me/raw --local-dir raw" in refusal("me/raw")
    assert "no GGUF" in refusal("me/empty")
    assert "does not exist" in refusal("me/absent:Q8_0")
    assert "owner/repo:quant" in refusal("hf://me")


def test_name_in_both_places_is_refused_and_a_file_beats_both(hub, store):
    hub.repos["me/m"] = {"m-Q8_0.gguf": b"hub"}
    assert content("me/m:Q8_0") == b"hub"
    store.pull("registry.ollama.ai/me/m/Q8_0", b"ollama")
    assert "ollama://me/m:Q8_0 or hf://me/m:Q8_0" in refusal("me/m:Q8_0")
    assert (content("ollama://me/m:Q8_0"), content("hf://me/m:Q8_0")) == (b"ollama", b"hub")
    os.renames(resolve("ollama://me/m:Q8_0").path, "me/m:Q8_0")
    assert str(resolve("me/m:Q8_0").path) == "me/m:Q8_0"
