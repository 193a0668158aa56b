"""The same job with PyTorch and h5py, as a careful user would write it: torch_job.py IN OUT.

The next block is computed and copied to pinned memory while this one is written. It prints the
seconds that it took after its imports.
"""

import os
import sys
import time

import h5py
import torch

BLOCK_BYTES = 64 << 20


def write_grams(inputs: h5py.File, output: h5py.File) -> None:
    on_gpu = torch.cuda.is_available()
    source = torch.from_numpy(inputs["source"][...]).to("cuda" if on_gpu else "cpu")
    indices = inputs["indices"]
    batches, dim = len(indices), source.shape[1]
    step = BLOCK_BYTES // (4 * dim * dim)
    gram = output.create_dataset("gram", (batches, dim, dim), "f4")
    buffers = [torch.empty((step, dim, dim), pin_memory=on_gpu) for _ in range(2)]

    def begin(first: int) -> torch.Tensor:
        gathered = source[torch.from_numpy(indices[first : first + step]).to(source.device).long()]
        result = buffers[first // step % 2][: len(gathered)]
        return result.copy_(torch.bmm(gathered.mT, gathered), non_blocking=True)

    coming = begin(0)
    for first in range(0, batches, step):
        if on_gpu:
            torch.cuda.synchronize()
        ready = coming
        if first + step < batches:
            coming = begin(first + step)
        gram[first : first + len(ready)] = ready.numpy()


def main() -> None:
    began = time.monotonic()
    with h5py.File(sys.argv[1]) as inputs, h5py.File(sys.argv[2], "w") as output:
        write_grams(inputs, output)
        output.flush()
        os.fsync(output.id.get_vfd_handle())
    print(time.monotonic() - began)


if __name__ == "__main__":
    main()
