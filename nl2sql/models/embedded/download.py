"""Find a model in the Hugging Face cache, or download it, as a child process.

The arguments are model names in order of preference.
"""

import sys
from collections.abc import Callable
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError
from tqdm.auto import tqdm

from nl2sql.models.embedded.cache import cached_folder
from nl2sql.models.embedded.child import connect_to_parent

_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.jinja", "*.txt", "tokenizer.model"],
    "ignore_patterns": ["[!0-9]*/*"],  # An embedding model keeps its modules in numbered folders.
}
_REFUSALS = (401, 403, 404)


def _download(name: str, send: Callable[..., None]) -> str:
    files = snapshot_download(name, dry_run=True, **_FILES)
    total = sum(file.file_size or 0 for file in files if file.will_download)
    size = f"{total / 1e9:.1f} GB" if total >= 1e9 else f"{total / 1e6:.0f} MB"
    send(message=f"Downloading {name} ({size}) from Hugging Face, once. Ctrl+C stops it.")

    class Reporter(tqdm):  # type: ignore[misc]
        furthest = 0  # of the hub's two bars: bytes received, and bytes written

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B":
                Reporter.furthest = min(max(Reporter.furthest, int(self.n)), total)
                send(message=f"Downloading {name}", done=Reporter.furthest, total=total)

    folder = snapshot_download(name, tqdm_class=Reporter, **_FILES)
    send(message=f"Downloading {name}", done=total, total=total)  # The bars skip late updates.
    return str(folder)


def _is_refusal(error: BaseException | None) -> bool:
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code in _REFUSALS
    return error is not None and _is_refusal(error.__cause__)


def _fetch(names: list[str], send: Callable[..., None]) -> None:
    for name in names:
        if folder := cached_folder(name):
            if name != names[0]:
                send(message=f"Using {name}, which is downloaded; {names[0]} is not.")
            return send(name=name, folder=str(folder))
    for name, following in zip(names, [*names[1:], None], strict=True):
        try:
            return send(name=name, folder=_download(name, send))
        except Exception as error:
            if not _is_refusal(error):
                raise
            if following:
                send(message=f"Hugging Face refused {name}, so {following} is used instead.")
    return send(
        error=f"Hugging Face has no model {names[-1]}, or refused it. "
        "Name another, or a folder, in NL2SQL_EMBEDDED_MODEL."
    )


def main(names: list[str]) -> None:
    send, _ = connect_to_parent()
    try:
        _fetch(names, send)
    except Exception as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0][:200]
        send(
            error=f"{names[0]} could not be downloaded ({reason}). Check the network and the "
            "disk, set NL2SQL_EMBEDDED_MODEL to a model's folder, or start Ollama."
        )


if __name__ == "__main__":
    main(sys.argv[1:])
