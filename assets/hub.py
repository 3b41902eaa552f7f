"""Fetches model files from Hugging Face once, and finds them without the network after that."""

from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from policy.problem import Problem


class DownloadFailed(Problem):
    pass


def cached(repo: str, filename: str) -> Path | None:
    found = try_to_load_from_cache(repo, filename)
    return Path(found) if isinstance(found, str) else None


def fetch(repo: str, filename: str) -> Path:
    try:
        return cached(repo, filename) or Path(hf_hub_download(repo, filename))
    except Exception as error:  # the hub's client lets transport, disk and HTTP errors through alike
        raise DownloadFailed(
            f"Could not download {filename} from {repo} on huggingface.co ({type(error).__name__}): "
            "check the model's name, the network and the free disk space, then run the command again."
        ) from error
