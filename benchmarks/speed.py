"""Compare our speed with a plain call, Harlequin and DuckDB, for `make bench`. It runs on Linux.

    python benchmarks/speed.py [own] [model] [embedded] [first]

`own` needs no model. The others need OLLAMA_MODEL in Ollama, and `model` needs NL2SQL_BENCH_DATA.
`embedded` and `first` compare it with the same model in NL2SQL_EMBEDDED_MODEL.
"""

import subprocess
import sys
from pathlib import Path

PARTS = {
    "own": "overhead.py",
    "model": "waiting.py",
    "embedded": "token_rates.py",
    "first": "first_answer.py",
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        subprocess.run([sys.executable, Path(__file__).with_name(PARTS[part])], check=True)
