"""The real programs and models, in a network namespace that has only loopback."""

import json
import shutil
import subprocess
import sys

import openpyxl
import pytest

from nl2sql.models.embedded.cache import cached_folder
from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.outbox import is_waiting

pytestmark = pytest.mark.xdist_group("real models")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-ec"]
WITH_OLLAMA = """
ollama serve >/dev/null 2>&1 & trap "kill $!" EXIT
for _ in $(seq 100); do ollama list >/dev/null 2>&1 && break; sleep 0.2; done
"""


@pytest.fixture
def offline(lacking, monkeypatch, outer, may_download):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "ip link set lo up"]).returncode:
        pytest.skip("This machine does not allow a network namespace.")
    if not cached_folder(SMALL):
        lacking(f"{SMALL} is not in the Hugging Face cache.")
    monkeypatch.delenv("NL2SQL_EMBEDDING_MODEL")
    variables = {
        "OLLAMA_HOST": "127.0.0.1:11434",  # inside the namespace
        "OLLAMA_MODEL": "smollm2-135m",
        "OLLAMA_MODELS": outer.get("OLLAMA_MODELS", ""),
        "OLLAMA_NO_CLOUD": "1",
        "NL2SQL_EMBEDDED_MODEL": SMALL,
        "NL2SQL_SEED": "0",
        "NL2SQL_SUMMARY": "false",
        "OMP_NUM_THREADS": "1",  # Two would spin, waiting for a core that other tests hold.
        "LANGFUSE_PUBLIC_KEY": "pk",
        "LANGFUSE_SECRET_KEY": "sk",
        "LANGFUSE_BASE_URL": "https://langfuse.invalid",
    }
    book = openpyxl.Workbook()
    for row in (["name", "age"], ["Rex", 3], ["Tom", 4]):
        book.active.append(row)
    book.save("pets.xlsx")

    def ask(provider):
        for name, value in (variables | {"NL2SQL_PROVIDER": provider}).items():
            monkeypatch.setenv(name, value)
        script = f'ip link set lo up; {WITH_OLLAMA * (provider == "ollama")} "$@"'
        asking = ["ask", "How many pets are there?", "-s", "pets.xlsx", "--effort", "fast"]
        command = [sys.executable, "-m", "nl2sql", *asking, "--format", "json"]
        ran = subprocess.run(
            [*ISOLATED, script, "sh", *command], capture_output=True, text=True, timeout=300
        )
        answer = json.loads(ran.stdout)
        assert (answer["status"], answer["rows"]) == ("answered", [[2]]), ran.stderr
        assert is_waiting(load_settings(), answer["run_id"])
        return answer, ran.stderr

    return ask


@pytest.mark.parametrize("provider", ["ollama", "embedded"])
def test_after_preparing_it_answers_and_the_run_waits(offline, provider, ollama_host, cli, home):
    with pytest.MonkeyPatch.context() as online:
        online.setenv("OLLAMA_HOST", ollama_host)
        if provider == "ollama":
            prepared = cli("doctor", "--prepare", "--model", "smollm2-135m")
            assert prepared.code == 0 and "works with no network" in prepared.out
    answer, _ = offline(provider)
    assert '"by_meaning": true' in (home / "traces" / f"{answer['run_id']}.jsonl").read_text()


def test_a_missing_embedding_model_is_said_once(offline, ollama_host, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    assert offline("ollama")[1].count("matched by words") == 1
