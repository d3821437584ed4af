"""Download a model from Hugging Face into its cache, as a child process.

The arguments are model names in order of preference. The next is tried if the hub refuses one.
"""

import sys
from collections.abc import Callable
from glob import escape
from typing import Any

from huggingface_hub import model_info, snapshot_download
from huggingface_hub.errors import HfHubHTTPError
from tqdm.auto import tqdm

from nl2sql.errors import ModelError
from nl2sql.models.embedded.cache import choose_gguf
from nl2sql.models.embedded.child import Parent, first_line

_SAFETENSORS: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.jinja", "*.txt", "tokenizer.model"],
    "ignore_patterns": ["[!0-9]*/*"],  # An embedding model keeps its modules in numbered folders.
}
_REFUSALS = (401, 403, 404)
_MOST_LISTED = 8
_SECONDS_TO_ANSWER = 15


def _gguf_files(repository: str, wanted: str) -> list[str]:
    """Return the GGUF files to fetch, or none if the model is to be had as safetensors."""
    listed = model_info(repository, timeout=_SECONDS_TO_ANSWER).siblings or []
    files = [file.rfilename for file in listed]
    offered = [file for file in files if file.endswith(".gguf")]
    if not wanted and (not offered or any(file.endswith(".safetensors") for file in files)):
        return []
    if chosen := choose_gguf(offered, wanted):
        return chosen
    raise ModelError(
        f"{repository} has no {wanted or '4-bit'} GGUF file. Set NL2SQL_EMBEDDED_MODEL to "
        f"{repository}:FILE, with one that it has: {', '.join(offered[:_MOST_LISTED]) or 'none'}."
    )


def _download(name: str, send: Callable[..., None]) -> str:
    """Return the model's folder or GGUF file, after announcing and making the download."""
    repository, _, wanted = name.partition(":")
    parts = _gguf_files(repository, wanted)
    patterns = {"allow_patterns": [escape(part) for part in parts]} if parts else _SAFETENSORS
    files = snapshot_download(repository, dry_run=True, **patterns)
    total = sum(file.file_size or 0 for file in files if file.will_download)
    size = f"{total / 1e9:.1f} GB" if total >= 1e9 else f"{total / 1e6:.0f} MB"
    send(message=f"Downloading {name} ({size}) from Hugging Face, once. Ctrl+C stops it.")

    class Reporter(tqdm):  # type: ignore[misc]
        furthest = 0  # of the hub's two bars: bytes received, and bytes written

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B":
                Reporter.furthest = min(max(Reporter.furthest, int(self.n)), total)
                send(message=f"Downloading {name}", done=Reporter.furthest, total=total)

    folder = snapshot_download(repository, tqdm_class=Reporter, **patterns)
    send(message=f"Downloading {name}", done=total, total=total)  # The bars skip late updates.
    return f"{folder}/{parts[0]}" if parts else str(folder)


def _is_refusal(error: BaseException | None) -> bool:
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code in _REFUSALS
    return error is not None and _is_refusal(error.__cause__)


def main(names: list[str]) -> None:
    parent = Parent()
    parent.listen()
    for name, following in zip(names, [*names[1:], None], strict=True):
        try:
            return parent.send(name=name, path=_download(name, parent.send))
        except ModelError as error:
            return parent.send(error=str(error))
        except Exception as error:
            if not _is_refusal(error):
                return parent.send(
                    error=f"{name} could not be downloaded ({first_line(error.__cause__ or error)}"
                    "). Check the network and the disk and ask again, set NL2SQL_EMBEDDED_MODEL "
                    "to a model's file or folder, or start Ollama."
                )
        if following:
            parent.send(message=f"Hugging Face refused {name}, so {following} is used instead.")
    return parent.send(
        error=f"Hugging Face has no model {names[-1]}, or refused it. "
        "Name another, or a file or folder, in NL2SQL_EMBEDDED_MODEL."
    )


if __name__ == "__main__":
    main(sys.argv[1:])
