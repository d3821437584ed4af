import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("typed", "offered"), [("tr", "trace"), ("ask --ef", "--effort")])
def test_the_installed_script_completes_in_bash(typed, offered, tmp_path):
    words = f"COMP_WORDS=(nl2sql {typed}); COMP_CWORD={len(typed.split())}"
    script = f"""
        nl2sql --install-completion >&2; source ~/.bashrc
        {words}; _nl2sql_completion nl2sql; echo $COMPREPLY
    """
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "HOME": str(tmp_path), "PATH": path}
    ran = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert ran.stdout.strip() == offered, ran.stderr
