"""Models from Hugging Face, as GGUF files in the user's cache."""

from collections.abc import Callable
from pathlib import Path

import huggingface_hub

from thatsmine.cache import cache_folder, written_whole
from thatsmine.errors import EndpointError
from thatsmine.model.convert import CHECKPOINT_FILES, convert_llama


def fetch_gguf(repo: str, convert: Callable[[Path, Path, str], None] = convert_llama) -> Path:
    """The F16 GGUF file of `repo`, which is downloaded and converted on first use."""
    name = repo.rpartition("/")[2]
    path = cache_folder("models") / f"{name}-F16.gguf"
    if not path.exists():
        checkpoint = download_checkpoint(repo)
        with written_whole(path) as partial:
            convert(checkpoint, partial, name)
    return path


def download_checkpoint(repo: str) -> Path:
    """The folder, in Hugging Face's own cache, that holds the weights and tokenizer of `repo`."""
    try:
        files = [huggingface_hub.hf_hub_download(repo, file) for file in CHECKPOINT_FILES]
    except Exception as error:  # each release of the client raises its own HTTP library's errors
        raise EndpointError(
            f"Cannot download {repo} from Hugging Face ({type(error).__name__}); "
            "check the network and the free disk space, then try again."
        ) from error
    return Path(files[0]).parent
