"""Serve a GGUF file with llama.cpp on loopback, as a child process.

The arguments are the file, the size of the context, and the folder of saved prefixes. The first
message holds the chat template. The reply holds the server's address and its key.
"""

import os
import re
import secrets
import sys
import tempfile
import threading
from typing import Any

from nl2sql.models.embedded.child import Parent, first_line

# llama.cpp reports progress and notices a cancel only between batches, and a CPU is slow.
_CPU_BATCH = 64  # tokens
_ERRORS_ONLY = 1
_CAUSE = re.compile(r"error loading model(?: \w+)?: (?:error loading model \w+: )?(.+)")


def _parameters(file: str, context: int, prefixes: str, template: str) -> Any:
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path = file
    parameters.model_alias = {"embedded"}  # The list of models needs no key, and would show a path.
    parameters.chat_template = template
    parameters.n_ctx = context
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [secrets.token_urlsafe()]
    parameters.ui = False
    parameters.slot_save_path = prefixes + os.sep
    parameters.cache_ram_mib = 0  # Earlier prompts would otherwise fill up to 8 GB.
    parameters.verbosity = _ERRORS_ONLY
    parameters.warmup = False
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = int(threads)
    # By default llama.cpp puts all that fits on a GPU, if this build of it sees one.
    if not any(device["type"].name.endswith("GPU") for device in xllamacpp.get_device_info()):
        parameters.fit_params = False  # It would load the model twice, to fill a GPU's memory.
        parameters.n_batch = parameters.n_ubatch = _CPU_BATCH
        parameters.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        # The weights are rearranged for the CPU, so a mapped file would hold them a second time.
        parameters.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    return parameters


def main(file: str, context: int, prefixes: str) -> None:
    parent = Parent()
    try:
        import xllamacpp
    except ImportError as error:
        parent.send(missing=first_line(error))
        return
    parameters = _parameters(file, context, prefixes, parent.listen().get()["template"])
    quiet = os.dup(2)
    with tempfile.TemporaryFile() as log:  # Only the log says why a model did not load.
        os.dup2(log.fileno(), 2)
        try:
            server = xllamacpp.Server(parameters)
        except Exception as error:
            log.seek(0)
            cause = _CAUSE.search(log.read().decode(errors="replace"))
            parent.send(error=cause[1][:200] if cause else first_line(error))
            return
        os.dup2(quiet, 2)
    parent.send(address=server.listening_address, key=parameters.api_keys[0])
    threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
