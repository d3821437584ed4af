"""Compare our speed with a plain call, Harlequin and DuckDB, for `make bench`. It runs on Linux.

    python benchmarks/speed.py [own] [model] [embedded]

`own` needs no model. `model` and `embedded` need NL2SQL_BENCH_DATA, and OLLAMA_MODEL in Ollama;
`embedded` compares it with the same model in NL2SQL_EMBEDDED_MODEL.
"""

import subprocess
import sys
from pathlib import Path

PARTS = {
    "own": "overhead.py",
    "model": "waiting.py",
    "embedded": "token_rates.py",
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        subprocess.run([sys.executable, Path(__file__).with_name(PARTS[part])], check=True)
