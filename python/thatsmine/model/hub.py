"""GGUF files on Hugging Face, kept in its client's own cache."""

import re
from pathlib import Path

from thatsmine.errors import EndpointError, InputError
from thatsmine.model.files import conversion, models_among, shard_paths

# huggingface_hub is imported where it is used: it is slow to load, and most models are paths.


def fetch(repo: str, quant: str | None) -> Path:
    """The first file of the model `repo:quant`, downloaded if need be."""
    import huggingface_hub
    from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

    try:
        first = _choose(repo, quant, _files(repo))
        paths = [huggingface_hub.hf_hub_download(repo, s.as_posix()) for s in shard_paths(first)]
    except InputError:
        raise
    except GatedRepoError:
        raise InputError(
            f"{repo} is gated; accept its terms on huggingface.co, then set HF_TOKEN."
        ) from None
    except (RepositoryNotFoundError, HFValidationError):
        raise InputError(
            f"{repo} does not exist here or on Hugging Face; check the name, or set HF_TOKEN if "
            "it is private."
        ) from None
    except Exception as error:  # each release of the client raises its own HTTP library's errors
        raise EndpointError(
            f"Cannot download {repo} from Hugging Face ({type(error).__name__}); check the "
            "name, the network and the free disk space."
        ) from error
    return Path(paths[0])


def cached_files(repo: str) -> list[Path]:
    """The files of the main branch that have been downloaded, as the repository names them."""
    import huggingface_hub

    try:
        cache = huggingface_hub.scan_cache_dir(huggingface_hub.constants.HF_HUB_CACHE)
    except huggingface_hub.CacheNotFound:
        return []
    return [
        file.file_path.relative_to(revision.snapshot_path)
        for cached in cache.repos
        if (cached.repo_type, cached.repo_id) == ("model", repo)
        for revision in cached.revisions
        if "main" in revision.refs
        for file in revision.files
    ]


def _files(repo: str) -> list[Path]:
    import huggingface_hub

    try:
        return [Path(name) for name in huggingface_hub.list_repo_files(repo)]
    except Exception:
        if models_among(cached := cached_files(repo)):  # enough to work offline
            return cached
        raise


def _choose(repo: str, quant: str | None, files: list[Path]) -> Path:
    models = models_among(files)
    if not models:
        if any(file.suffix == ".safetensors" for file in files):
            folder = Path(repo.partition("/")[2])
            raise InputError(
                f"{repo} holds safetensors, not GGUF; run `hf download {repo} --local-dir "
                f"{folder}`, then llama.cpp's script: `{conversion(folder)}`."
            )
        raise InputError(f"{repo} holds no GGUF model; name a repository that does.")
    found = models if quant is None else _matching(quant, models)
    if len(found) == 1:
        return found[0]
    choices = ", ".join(_shortest_name(model, models) for model in found or models)
    trouble = "names several models" if found else "is not there"
    asked = repo if quant is None else f"{repo}:{quant}"
    raise InputError(f"{asked} {trouble}; write {repo}: and one of {choices}.")


def _matching(quant: str, models: list[Path]) -> list[Path]:
    """As in llama.cpp, a whole part of the name, so that F16 is not BF16 nor Q4_K Q4_K_M."""
    part = re.compile(rf"(^|[-./]){re.escape(quant)}[-.]", re.IGNORECASE)
    exact = [model for model in models if model.as_posix() == quant]
    return exact or [model for model in models if part.search(model.as_posix())]


def _shortest_name(model: Path, models: list[Path]) -> str:
    stem = re.sub(r"(-\d{5}-of-\d{5})?\.gguf$", "", model.name)
    quant = re.split(r"[-.]", stem)[-1]
    return quant if _matching(quant, models) == [model] else model.as_posix()
