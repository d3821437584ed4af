"""Convert a folder of safetensors to a quantised GGUF file, as a child process.

The arguments are the model's name and its folder. Only a few rows are held at full precision at
a time, so a model of any size needs little memory.
"""

import errno
import math
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from nl2sql.models.embedded.architectures import Description, Untested
from nl2sql.models.embedded.cache import converted_file, weight_files
from nl2sql.models.embedded.child import Parent, first_line
from nl2sql.storage import DRAFT_PREFIX, atomic_write, file_lock

# A smaller model loses too much at 4 bits, and is quick enough at 8.
_FEWEST_WEIGHTS_AT_FOUR_BITS = 10**9
_ROWS_AT_ONCE = 256
_MOST_THREADS = 4
_STORED = {"BF16": Precision.BF16, "F16": Precision.F16, "F32": Precision.F32}


@dataclass(frozen=True)
class _Tensor:
    """This is one tensor of the model, and what it is to become."""

    name: str
    source: LocalTensor
    precision: Precision

    @property
    def byte_shape(self) -> tuple[int, ...]:
        return gguf.quant_shape_to_byte_shape(self.source.shape, self.precision)

    def converted(self, head_size: int, threads: Executor) -> NDArray[np.uint8]:
        result = np.empty(self.byte_shape, np.uint8)
        rows, place = result.reshape(-1, result.shape[-1]), self.source.data_range
        row_bytes = place.size // len(rows)

        def convert(first: int) -> None:
            part = rows[first : first + _ROWS_AT_ONCE]
            start = place.offset + first * row_bytes
            stored = np.fromfile(place.filename, np.uint8, len(part) * row_bytes, offset=start)
            values = gguf.dequantize(stored.reshape(-1, row_bytes), _STORED[self.source.dtype])
            part[:] = gguf.quantize(values, self.precision).view(np.uint8)

        list(threads.map(convert, range(0, len(rows), _ROWS_AT_ONCE)))
        if self.name.endswith(("attn_q.weight", "attn_k.weight")):
            # transformers rotates row i of a head with row i + half, and llama.cpp with row i + 1.
            halves = np.arange(len(rows)).reshape(-1, 2, head_size // 2)
            return result[halves.transpose(0, 2, 1).ravel()]
        return result


def _plan(folder: Path, description: Description) -> list[_Tensor]:
    """Return the tensors to write, or raise Untested if they are not those that we expect."""
    files, names = weight_files(folder), description.tensor_names
    if not any(file.exists() for file in files):
        raise Untested("its weights are not safetensors")
    stored = {name: it for file in files for name, it in SafetensorsLocal(file).tensors.items()}
    if stored.keys() | {"lm_head.weight"} != names.keys() | {"lm_head.weight"}:
        raise Untested("it has other tensors than its architecture usually has")
    is_large = sum(math.prod(it.shape) for it in stored.values()) >= _FEWEST_WEIGHTS_AT_FOUR_BITS
    tensors = []
    for theirs, ours in names.items():
        source, place = stored[theirs], stored[theirs].data_range
        if source.dtype not in _STORED or source.shape[-1] % 32:
            raise Untested("its weights are already quantised, or of an unusual shape")
        if place.offset + place.size > place.filename.stat().st_size:
            raise ValueError(f"{place.filename.name} is incomplete")
        # The vocabulary's tables keep 8 bits, since their errors go straight into each choice.
        precision = Precision.Q4_0 if is_large and ours.startswith("blk.") else Precision.Q8_0
        tensors.append(_Tensor(ours, source, precision if source.shape[1:] else Precision.F32))
    return tensors


def convert(folder: Path, target: Path, on_written: Callable[[int, int], None]) -> None:
    """Write a folder's model to `target`, reporting the bytes written and their total."""
    description = Description(folder)
    tensors = _plan(folder, description)
    target.parent.mkdir(parents=True, exist_ok=True)
    with file_lock(target.parent / "lock"):
        if target.exists():  # Another process has just made it.
            return
        for draft in target.parent.glob(f"{DRAFT_PREFIX}*"):  # from a conversion that was stopped
            shutil.rmtree(draft)
        for outdated in target.parent.glob("*.gguf"):
            outdated.unlink()
        with atomic_write(target, durable=True) as draft:
            _write(draft, description, tensors, on_written)


def _write(
    path: Path,
    description: Description,
    tensors: list[_Tensor],
    on_written: Callable[[int, int], None],
) -> None:
    done, total = 0, sum(math.prod(tensor.byte_shape) for tensor in tensors)
    if shutil.disk_usage(path.parent).free < total:
        raise OSError(errno.ENOSPC, f"the disk has less than the {total / 1e6:,.0f} MB it needs")
    on_written(done, total)
    writer = gguf.GGUFWriter(path, description.architecture)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    description.write_to(writer)
    for tensor in tensors:
        shape = tensor.byte_shape
        writer.add_tensor_info(
            tensor.name, shape, np.dtype(np.uint8), math.prod(shape), tensor.precision
        )
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
            for tensor in tensors:
                data = tensor.converted(description.head_size, threads)
                writer.write_tensor_data(data)
                on_written(done := done + data.nbytes, total)
    finally:
        writer.close()


def main(name: str, folder: Path) -> None:
    parent = Parent()
    parent.listen()

    def report(done: int, total: int) -> None:
        if not done:
            size = f"{total / 1e6:,.0f} MB"
            parent.send(message=f"Converting {name} to a GGUF file of {size} for llama.cpp, once.")
        parent.send(message=f"Converting {name}", done=done, total=total)

    try:
        convert(folder, target := converted_file(folder), report)
        parent.send(path=str(target))
    except Untested as trait:
        parent.send(untested=str(trait))
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        parent.send(
            error=f"{name} could not be converted ({error.strerror or error}{where}). Check that "
            "its files are whole, and make room or name another folder in HF_ASSETS_CACHE."
        )
    except (ValueError, LookupError, TypeError) as error:
        parent.send(
            error=f"{name} could not be converted, since its files are damaged "
            f"({first_line(error)}). Delete {folder} and fetch the model again."
        )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
