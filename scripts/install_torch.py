"""Install the CPU build of the pinned torch where there is no GPU.

On Linux, PyPI's torch is a CUDA build of about 3 GB. Elsewhere it is already the right one.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def has_gpu() -> bool:
    tool = shutil.which("nvidia-smi")
    return tool is not None and subprocess.run([tool, "-L"], capture_output=True).returncode == 0


def main() -> None:
    if sys.platform != "linux" or has_gpu():
        return
    [version] = re.findall(r"^torch==([\d.]+)", Path("requirements.txt").read_text(), re.M)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install", "--no-deps"]
    pip += ["--retries", "1", f"torch=={version}+cpu"]
    print("Installing the CPU build of torch.", flush=True)
    # First from wherever pip already looks, which may be a mirror, or this environment.
    if subprocess.run(pip, stderr=subprocess.DEVNULL).returncode == 0:
        return
    if subprocess.run([*pip, "--index-url", CPU_INDEX]).returncode != 0:
        print("The CPU build could not be had, so the larger default one is installed.")


if __name__ == "__main__":
    main()
