"""Models in the local Ollama store, which is only ever read.

A manifest at `{host}/{namespace}/{model}/{tag}` lists layers by digest, and each is a file in
`blobs`. Newer releases keep manifests in `manifests-v2`, and may list one for each runner.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from thatsmine.errors import InputError

_LINUX_SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")
_MANIFEST_FOLDERS = ("manifests-v2", "manifests")  # Ollama prefers the first
_PUBLIC_HOST, _OLD_PUBLIC_HOST = "ollama.com", "registry.ollama.ai"
_WEIGHTS, _ADAPTER = "application/vnd.ollama.image.model", "application/vnd.ollama.image.adapter"

_Digest = Annotated[str, msgspec.Meta(pattern="^sha256[:-][0-9a-fA-F]{64}$")]


class _Layer(msgspec.Struct, rename="camel"):
    media_type: str
    digest: _Digest


class _Manifest(msgspec.Struct):
    layers: list[_Layer] | None = None
    manifests: list["_Manifest"] = []
    digest: _Digest | None = None  # where a listed manifest is, if it is not spelled out


def manifests(name: str) -> dict[str, Path]:
    """The manifests that `name` may mean, by name and tag. With no tag, `latest` or else all."""
    *owner, last = name.split("/")
    model, _, tag = last.partition(":")
    wanted = _canonical([*[_PUBLIC_HOST, "library"][: 2 - len(owner)], *owner, model])
    tags: dict[str, Path] = {}
    for store in _stores():
        for folder in _MANIFEST_FOLDERS:
            for path in sorted(store.glob(f"{folder}/*/*/*/*")):
                if _canonical(list(path.parts[-4:-1])) == wanted:
                    tags.setdefault(path.name.lower(), path)
    asked = tag.lower() or "latest"
    chosen = [tags[asked]] if asked in tags else [] if tag else list(tags.values())
    return {f"{'/'.join([*owner, model])}:{path.name}": path for path in chosen}


def weights(name: str, manifest: Path) -> Path:
    """The GGUF file that a manifest names."""
    blobs = manifest.parents[4] / "blobs"
    try:
        layers = list(_layers(manifest, blobs))
    except (OSError, msgspec.DecodeError, RecursionError):
        raise InputError(f"Cannot read {manifest}; run `ollama pull {name}` again.") from None
    if any(layer.media_type == _ADAPTER for layer in layers):
        raise InputError(
            f"Ollama runs {name} with a LoRA adapter; merge that in with llama.cpp's "
            "llama-export-lora, and give the merged file."
        )
    files = sorted({_blob(blobs, layer.digest) for layer in layers if layer.media_type == _WEIGHTS})
    if not files:
        raise InputError(f"Ollama keeps no GGUF file for {name}; give a model that it runs on one.")
    if len(files) > 1:
        choices = ", ".join(map(str, files))
        raise InputError(f"Ollama keeps several GGUF files for {name}; give one of {choices}.")
    return files[0]


def _stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS"):
        return [Path(chosen)]
    usual = (Path.home() / ".ollama" / "models", _LINUX_SERVICE_STORE)
    return [store for store in usual if os.access(store, os.R_OK)]


def _canonical(parts: list[str]) -> list[str]:
    host, *rest = (part.lower() for part in parts)
    return [_PUBLIC_HOST if host == _OLD_PUBLIC_HOST else host.replace("%3a", ":"), *rest]


def _layers(path: Path, blobs: Path) -> Iterator[_Layer]:
    manifest = msgspec.json.decode(path.read_bytes(), type=_Manifest)
    yield from manifest.layers or ()
    for listed in manifest.manifests:
        yield from listed.layers or ()
        # Only the manifests of the runners that were pulled are present.
        if listed.digest and (blob := _blob(blobs, listed.digest)).exists():
            yield from _layers(blob, blobs)


def _blob(blobs: Path, digest: str) -> Path:
    return blobs / digest.replace(":", "-")
