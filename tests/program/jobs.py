"""Jobs with known answers: an input file, its options, and the check of its output."""

from dataclasses import dataclass, field

import h5py
import launch
import numpy as np
import reference
import solutions


@dataclass
class Job:
    """Options are named as for reference.gram. The arrays among them are saved in the input."""

    source: np.ndarray
    indices: np.ndarray
    options: dict = field(default_factory=dict)
    device: str = "cpu"
    command = "gram"

    def __post_init__(self):
        self.save()

    def save(self, path="in.h5"):
        arrays = {k: v for k, v in self.options.items() if isinstance(v, np.ndarray)}
        reference.save(path, source=self.source, indices=self.indices, **arrays)

    def arguments(self, output="out.h5"):
        words = [self.command, "in.h5", "-o", output, "--device", self.device]
        for name, value in self.options.items():
            words.append("--" + name.replace("_", "-"))
            if value is not True:
                words.append(name if isinstance(value, np.ndarray) else value)
        return words

    def run(self, *more, output="out.h5", **how):
        return launch.gsyrk(*self.arguments(output), "--json", *more, **how)

    def start(self, *more, **how):
        return launch.start(*self.arguments(), "--json", *more, **how)

    def check(self, output="out.h5"):
        reference.check(output, self.source, self.indices, **self.options)

    def stop_midway(self, more=(), **how):
        """Leaves out.h5.partial with some of the batches done, and returns how many."""
        report = self.run("--time-limit", 1e-6, *more, code=75, **how).report
        assert 0 < report["done"] < report["batches"]
        return report["done"]


class Solve(Job):
    command = "solve"

    def check(self, output="out.h5"):
        return solutions.check(output, self.source, self.indices, **self.options)


def solving(job, **options):
    """The same lists and options, solved. Without an r of their own they take 1."""
    options = {"rhs": 1, **job.options, **options}
    options.pop("packed", None)
    return Solve(job.source, job.indices, options, job.device)


def plain(batches=300, dim=16, length=8, vectors=50, dtype="f4", device="cpu", **options):
    rng = np.random.default_rng(0)
    source = rng.standard_normal((vectors, dim)).astype(dtype)
    return Job(source, rng.integers(0, vectors, (batches, length), "i4"), options, device)


def skewed_offsets(rng, batches, longest):
    lengths = np.minimum(rng.pareto(0.9, batches) * 2, longest).astype(int)
    return np.concatenate([[0], np.cumsum(lengths)])


def mixed(seed, device="cpu", vectors=200):
    """A seeded mix of every option, with padding."""
    rng = np.random.default_rng(seed)
    batches, dim = int(rng.integers(100, 400)), int(rng.choice([1, 3, 5, 8, 17, 33, 64]))
    stored = rng.choice(["f2", "f4", "f8"])
    out_type = rng.choice(["", "f16", "bf16", "f32", "f64"])
    real = "f8" if stored == "f8" or out_type == "f64" else "f4"
    inner, ragged = seed % 3 == 2, seed % 2 == 1
    offsets = skewed_offsets(rng, batches, 24 if inner else 300)
    shape = (offsets[-1],) if ragged else (batches, int(rng.integers(1, 40)))
    indices = np.where(rng.random(shape) < 0.1, -1, rng.integers(0, vectors, shape))
    source = rng.standard_normal((vectors, dim + 2)).astype(stored)
    source[:, dim:] = np.nan

    def values(*extents):
        return rng.standard_normal(extents).astype(real)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    center = pick(None, "mean", values(batches, dim + 2))
    half = values(dim, dim)
    weights = np.abs(values(*shape)) + 0.5 if isinstance(center, str) else values(*shape)
    outer_only = {
        "weights": pick(None, weights),
        "base": pick(None, (half + half.T) / 8 + 2 * np.eye(dim, dtype=real)),
        "rhs": pick(None, 1.5, values(*shape)),
    }
    options = {
        "dim": dim,
        "offsets": offsets if ragged else None,
        "out_type": str(out_type) or None,
        "center": center,
        "divide": pick(None, "n", "n-1"),
        "ridge": pick(None, 0.25, np.abs(values(batches))),
        "ridge_trace": pick(None, 0.125),
        "packed": pick(None, True),
        **({"form": "inner"} if inner else outer_only),
    }
    options = {name: value for name, value in options.items() if value is not None}
    return Job(source, indices.astype(rng.choice(["i4", "i8"])), options, device)


def save_source_past_2_gib():
    """Saves in.h5, mostly as a hole. Returns the last vector, which each of 600 batches picks."""
    vectors, last = 2**31 // 256 + 1, np.arange(1, 65, dtype="f4")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("source", (vectors, 64), "f4")[-1] = last
        file["indices"] = np.full((600, 1), vectors - 1)
    return last
