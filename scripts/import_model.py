"""Import a SmolLM2 model from Hugging Face into the running Ollama server.

    python scripts/import_model.py HuggingFaceTB/SmolLM2-135M-Instruct smollm2-135m

This makes NAME, which has no native tools, and NAME-tools, whose template gives it them.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

# Ollama finds a call's tag only inside `if .ToolCalls`, and without `json` prints a Go struct.
TOOLS_TEMPLATE = """<|im_start|>system
{{ .System }}{{ if .Tools }}

You may call these functions:
{{ range .Tools }}{{ json .Function }}
{{ end }}To call one, reply with <tool_call>{"name": NAME, "arguments": {...}}</tool_call> only.\
{{ end }}<|im_end|>
{{ range .Messages }}{{ if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}\
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\
{{ end }}</tool_call>{{ end }}<|im_end|>
{{ else if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""


def create(name: str, modelfile: str, folder: Path, *options: str) -> None:
    (folder / "Modelfile").write_text(modelfile)
    subprocess.run(["ollama", "create", name, *options], cwd=folder, check=True)


def main(repository: str, name: str) -> None:
    wanted = ["*.json", "merges.txt", "model.safetensors"]
    snapshot = Path(snapshot_download(repository, allow_patterns=wanted, ignore_patterns="*/*"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(snapshot, folder / "weights")  # Ollama does not follow the cache's links.
        create(name, "FROM ./weights\n", folder, "-q", "q8_0")
        create(f"{name}-tools", f'FROM {name}\nTEMPLATE """{TOOLS_TEMPLATE}"""\n', folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
