"""Install the project into an empty environment outside the checkout, and use it there.

    python scripts/check_install.py [pip|uv wheel|git]

With no arguments it tries all four. `git` installs the last commit. It needs a model in Ollama,
named by OLLAMA_HOST and OLLAMA_MODEL.
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from itertools import product
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
OPEN_THE_APP = """
import asyncio, sys
import nl2sql
from nl2sql.ui.app import make_app

async def main():
    async with (app := make_app([])).run_test() as pilot:
        while not app.main.state.workspace:
            await pilot.pause(0.1)
        assert len(app.main.theme_names) >= 3 and app.main.tables

assert nl2sql.__file__.startswith(sys.prefix), nl2sql.__file__
asyncio.run(asyncio.wait_for(main(), 120))
"""


def run(*command: str | Path) -> str:
    ran = subprocess.run(command, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{ran.stdout[-2000:]}{ran.stderr[-4000:]}")
    return ran.stdout


def package(form: str, folder: Path) -> str:
    if form == "git":
        return f"git+{CHECKOUT.as_uri()}"
    run(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    return str(next(folder.glob("*.whl")))


def install(installer: str, what: str, folder: Path) -> Path:
    """Install into a new environment, with this one's build of torch, and return its bin."""
    fetch = ["download", "--no-deps", "--dest", str(folder), f"torch=={version('torch')}"]
    if "+cpu" in version("torch"):
        first_try = subprocess.run([sys.executable, "-m", "pip", *fetch], capture_output=True)
        fetch += ["--index-url", "https://download.pytorch.org/whl/cpu"] * bool(
            first_try.returncode
        )
    run(sys.executable, "-m", "pip", *fetch)
    torch = next(folder.glob("torch-*.whl"))
    if installer == "uv":
        os.environ.update(UV_TOOL_DIR=str(folder), UV_TOOL_BIN_DIR=str(folder / "bin"))
        run(
            sys.executable,
            "-m",
            "uv",
            "tool",
            "install",
            "-p",
            sys.executable,
            what,
            "--with",
            torch,
        )
    else:
        run(sys.executable, "-m", "venv", folder / "nl2sql")
        run(folder / "nl2sql/bin/pip", "install", "--no-compile", torch, what)
    return folder / "nl2sql/bin"


def check(installer: str, form: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(folder := Path(scratch))
        os.environ.update(NL2SQL_HOME=str(folder / "home"), NL2SQL_SEED="0", PYTHONPATH="")
        programs = install(installer, package(form, folder), folder)
        os.chdir(tempfile.mkdtemp(dir=folder))
        nl2sql = programs / "nl2sql"
        run(programs / "python", "-c", OPEN_THE_APP)
        run(nl2sql, "trace", "show", "vote")
        asked = run(
            nl2sql, "ask", "How many stores are there?", "--effort", "fast", "--format", "json"
        )
        print(
            f"{installer}, {form}: {run(nl2sql, '--version').strip()}: {json.loads(asked)['sql']}"
        )
        os.chdir(CHECKOUT)


if __name__ == "__main__":
    for pair in [sys.argv[1:]] if sys.argv[1:] else product(["pip", "uv"], ["wheel", "git"]):
        check(*pair)
