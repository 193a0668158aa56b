"""Jobs with further results (eigh's, and those of --response and --also), and their checks."""

from dataclasses import dataclass
from itertools import pairwise

import h5py
import launch
import numpy as np
import reference
import solutions

import jobs

NO_EIGENVALUES, NO_POWER, NO_SOLUTION = 1, 2, 4
NOT_OF_G = "rhs", "response", "also", "vectors", "power", "apply"


@dataclass
class Batch:
    """One batch's definition in f64, and the accuracy that is promised for it."""

    x: np.ndarray  # the vectors, without padding
    w: np.ndarray
    places: np.ndarray  # of the results that are not 0 by definition
    g: np.ndarray
    scale: np.ndarray
    systems: list  # for each right-hand side, as solutions.check_batch takes it
    tolerance: float
    out_type: str

    def rounding(self, values):
        """The norm of the error from rounding these values to the output type."""
        sizes = np.maximum(np.abs(values), 2.0**-14 if self.out_type == "f16" else 0)
        return np.linalg.norm(sizes) * 2.0 ** -(reference.FRACTION_BITS[self.out_type] + 1)

    @property
    def error(self):
        """e times the norm of G; the scale's norm bounds that with the weights' magnitudes."""
        return self.tolerance * len(self.g) ** 0.5 * np.trace(self.scale)

    def square(self, matrix):
        return matrix[np.ix_(self.places, self.places)]


def right_hand_sides(job, offsets, w):
    """Each r, shaped like the indices. A response is the r that the manual says it is."""
    if "response" not in job.options:
        return [job.options["rhs"]] if "rhs" in job.options else []
    flat, d = job.indices.ravel(), np.ones(job.indices.size)
    for start, stop in pairwise(offsets):
        kept = w[start:stop][flat[start:stop] >= 0]
        d[start:stop] = reference.divisor(kept, job.options.get("divide"))
    y = job.options["response"].reshape(len(job.source), -1).T
    return (y[:, flat] * w / d).reshape(-1, *job.indices.shape)


def batches_of(job):
    options = {name: value for name, value in job.options.items() if name not in NOT_OF_G}
    offsets = options.pop("offsets", None)
    if offsets is None:
        offsets = np.arange(len(job.indices) + 1) * job.indices.shape[1]
    out_type, tolerance = reference.promise(job.source, job.indices, offsets, options)
    g, scale = reference.gram(job.source, job.indices, offsets, **options)["gram"]
    flat = job.indices.ravel()
    w = np.broadcast_to(options.get("weights", 1), job.indices.shape).astype(float).ravel()
    systems = [
        solutions.systems(job.source, job.indices, offsets, r, options)
        for r in right_hand_sides(job, offsets, w)
    ]
    for at, (start, stop) in enumerate(pairwise(offsets)):
        kept = np.flatnonzero(flat[start:stop] >= 0)
        places = kept if options.get("form") == "inner" or not kept.size else np.arange(len(g[at]))
        x = job.source[flat[start + kept], : options.get("dim")].astype(float)
        matrices = g[at].astype(float), scale[at].astype(float)
        own = [next(each) for each in systems]
        yield Batch(x, w[start + kept], places, *matrices, own, tolerance, out_type)


def check_mean_and_count(batch, got):
    assert got.get("count", len(batch.x)) == len(batch.x)
    if "mean" in got and not len(batch.x):
        assert not got["mean"].any()
    elif "mean" in got:
        mean = batch.w @ batch.x / batch.w.sum()
        scale = np.abs(batch.x).max(axis=0) * np.abs(batch.w).sum() / abs(batch.w.sum())
        allowed = batch.tolerance * np.linalg.norm(scale) + batch.rounding(mean)
        assert np.linalg.norm(got["mean"] - mean) <= allowed


def check_solutions(batch, got, flagged):
    rows = got["solution"].reshape(len(batch.systems), -1)
    for row, system in zip(rows, batch.systems, strict=True):
        solutions.check_batch(row, flagged, system, batch.tolerance, batch.rounding)


def check_logdet_and_inverse(batch, got, flagged):
    if flagged:
        assert all(np.isnan(got[name]).all() for name in {"logdet", "inverse"} & set(got))
        return
    g = batch.square(batch.g)
    inverse, logdet = np.zeros_like(batch.g), np.linalg.slogdet(g)[1]
    inverse[np.ix_(batch.places, batch.places)] = np.linalg.inv(g)
    norm = np.linalg.norm(inverse)
    sensitivity = batch.tolerance * np.trace(batch.scale) * norm
    if "logdet" in got:
        allowed = sensitivity + batch.tolerance * abs(logdet) + batch.rounding(logdet)
        assert abs(got["logdet"] - logdet) <= allowed
    if "inverse" in got:
        assert np.array_equal(got["inverse"], got["inverse"].T)
        allowed = sensitivity * norm + batch.rounding(inverse)
        assert np.linalg.norm(got["inverse"] - inverse) <= allowed


def chosen_vectors(options, side):
    which, _, count = options.get("vectors", "none" if "power" in options else "all").partition(":")
    every = np.arange(side)
    if count:
        return every[: int(count)] if which == "smallest" else every[-int(count) :]
    return every if which == "all" else None


def check_values_and_vectors(batch, got, options):
    values = np.linalg.eigvalsh(batch.g)
    assert (np.diff(got["values"]) >= 0).all()
    assert np.abs(got["values"] - values).max() <= batch.error + batch.rounding(values)
    if "vectors" not in got:
        return
    v, chosen = got["vectors"], chosen_vectors(options, len(values))
    rounding = max(batch.rounding(column) for column in v.T)
    residuals = np.linalg.norm(batch.g @ v - v * values[chosen], axis=0)
    assert residuals.max() <= 2 * (batch.error + rounding * np.abs(values).max())
    gap = np.abs(v.T @ v - np.eye(len(chosen))).max()
    assert gap <= batch.tolerance * len(v) ** 0.5 + 3 * rounding
    assert (v[np.abs(v).argmax(axis=0), np.arange(len(chosen))] > 0).all()


def check_power(batch, got, exponent, x, flagged):
    """x holds the rows to which the power is applied."""
    values, vectors = np.linalg.eigh(batch.square(batch.g))
    needs_sign = exponent < 0 or exponent % 1 != 0
    least = values.min(initial=np.inf) if needs_sign else np.inf
    if abs(least) > 4 * batch.error:
        assert flagged == (least < 0)
    if flagged:
        assert np.isnan(got).all()
    elif exponent >= 0 or least > 4 * batch.error:
        shifted = values + batch.error * np.array([[0], [-1], [1]])
        raised = (np.maximum(shifted, 0) if needs_sign else shifted) ** exponent
        power = np.zeros_like(batch.g)
        power[np.ix_(batch.places, batch.places)] = vectors * raised[0] @ vectors.T
        spread = np.abs(raised - raised[0]).max(initial=0)
        allowed = 2 * spread + batch.tolerance * len(power) * np.abs(raised).max(initial=0)
        for row, given in zip(got.reshape(x.shape), x, strict=True):
            bound = allowed * np.linalg.norm(given) + batch.rounding(given @ power)
            assert np.abs(row - given @ power).max() <= bound


class Job(jobs.Job):
    """Subclasses give the shapes of their own datasets, and check one batch."""

    def shapes(self, side):
        rhs = {"solution": (side,)} if "rhs" in self.options else {}
        y = self.options.get("response")
        return {"info": (), **(rhs if y is None else {"solution": (*y.shape[1:], side)})}

    def check(self, output="out.h5"):
        """Asserts that every dataset is right, within the promised accuracy. Returns /info."""
        with h5py.File(output) as file:
            stored = {name: file[name][...] for name in set(file) - {"gsyrk"}}
        batches = list(batches_of(self))
        side, dim = len(batches[0].g), batches[0].x.shape[1]
        further = {"mean": (dim,), "count": (), "logdet": (), "inverse": (side, side)}
        also = {name: further[name] for name in further if name in self.options.get("also", "")}
        shapes = {name: (len(batches), *of) for name, of in {**self.shapes(side), **also}.items()}
        assert {name: values.shape for name, values in stored.items()} == shapes
        for at, batch in enumerate(batches):
            got = {name: values[at].astype(float) for name, values in stored.items()}
            check_mean_and_count(batch, got)
            self.check_batch(at, batch, got, int(got["info"]))
        return stored["info"]

    def verify(self, output="out.h5", **how):
        """Recomputes every batch, and returns the share that could not be judged."""
        report = launch.gsyrk("verify", output, "--sample", 10**6, "--json", **how).report
        return report["inconclusive"] / report["sampled"]


class Solve(Job):
    command = "solve"

    def check_batch(self, _, batch, got, info):
        check_solutions(batch, got, info != 0)
        check_logdet_and_inverse(batch, got, info != 0)


class Eigh(Job):
    command = "eigh"

    def shapes(self, side):
        shapes = {"values": (side,), **super().shapes(side)}
        if (chosen := chosen_vectors(self.options, side)) is not None:
            shapes["vectors"] = side, len(chosen)
        if "power" in self.options:
            x = self.options.get("apply")
            shapes["power"] = (side, side) if x is None else x.shape[1:]
        return shapes

    def check_batch(self, at, batch, got, info):
        assert (info == NO_EIGENVALUES) == (not np.isfinite(batch.g).all())
        if info == NO_EIGENVALUES:
            assert all(np.isnan(got[name]).all() for name in set(got) - {"info", "mean", "count"})
            return
        assert not info & ~(NO_POWER * ("power" in got) | NO_SOLUTION * ("solution" in got))
        check_values_and_vectors(batch, got, self.options)
        if "power" in got:
            x = self.options["apply"][at] if "apply" in self.options else np.eye(len(batch.g))
            flagged = bool(info & NO_POWER)
            check_power(batch, got["power"], self.options["power"], np.atleast_2d(x), flagged)
        if "solution" in got:
            check_solutions(batch, got, bool(info & NO_SOLUTION))


def having(kind, job, **options):
    """A job of jobs.py as a Solve or an Eigh, with more options."""
    return kind(job.source, job.indices, {**job.options, **options}, job.device)


def mixed(kind, seed, device="cpu", vectors=200):
    """jobs.mixed, with a seeded mix of the options that these kinds add."""
    job, rng = jobs.mixed(seed, device, vectors), np.random.default_rng([1, seed])
    options = {name: value for name, value in job.options.items() if name not in ("packed", "rhs")}
    offsets = options.get("offsets")
    lengths = [job.indices.shape[-1]] * len(job.indices) if offsets is None else np.diff(offsets)
    inner = options.get("form") == "inner"
    side = max(lengths) if inner else options["dim"]

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def values(*extents):
        return rng.standard_normal(extents).astype("f4")

    if options.get("out_type") == "f16":
        options["out_type"] = "bf16"  # inverses and powers would overflow f16
    if (options.get("weights", np.ones(1)) > 0).all():
        options["divide"] = pick(options.get("divide"), "sum", "sum-1")
    options["ridge"] = pick(options.get("ridge"), 0.5, 4.0)
    rhs = {"rhs": values(*job.indices.shape)}
    options |= rhs if inner else {"response": values(vectors, *pick((), (1,), (2,), (3,)))}
    options["also"] = pick(None, "mean", "count,mean")
    if kind is Solve:
        options["also"] = pick("logdet", "inverse,mean", "mean,count,logdet,inverse")
    else:
        some = rng.integers(1, side + 1)
        options["vectors"] = pick(None, "all", "none", f"smallest:{some}", f"largest:{some}")
        options["power"] = pick(None, -1, -0.5, 0.5, 2)
        if options["power"] is not None:
            options["apply"] = pick(None, values(len(lengths), side), values(len(lengths), 3, side))
    options = {name: value for name, value in options.items() if value is not None}
    return kind(job.source, job.indices, options, device)


def forge(path, changes):
    """Makes each change to a batch of its own, in blocks that do not touch, and seals those blocks
    again. A change takes that batch's results by name. Returns the blocks' first batches."""
    with h5py.File(path, "r+") as file:
        firsts, marks = file["gsyrk/blocks"][...], file["gsyrk/ledger"][...]
        results = {name: file[name][...] for name in file["gsyrk"].attrs["datasets"]}
        blocks = range(0, 2 * len(changes), 2)
        for block, change in zip(blocks, changes, strict=True):
            change({name: values[firsts[block], ...] for name, values in results.items()})
            checksum = 0
            for values in results.values():
                rows = values[firsts[block] : firsts[block + 1]]
                checksum = reference.xxh3(rows.tobytes(), checksum)
            marks["checksum"][block] = checksum
            marks["seal"][block] = reference.xxh3(marks[block].tobytes()[:88], block) | 1
        for name, values in {**results, "gsyrk/ledger": marks}.items():
            file[name][...] = values
    return [firsts[block] for block in blocks]


def assert_samples_find(changes):
    """Forges out.h5, so that only recomputing can show the changes."""
    forged = forge("out.h5", changes)
    damaged = launch.gsyrk("verify", "out.h5", "--sample", 10**6, "--json", code=1).report[
        "damaged"
    ]
    assert [(found["start"], found["cause"]) for found in damaged] == [
        (b, "sample") for b in forged
    ]


def set_to(name, value, where=...):
    """A change for forge. `value` may be a function of the old one."""

    def change(results):
        results[name][where] = value(results[name][where]) if callable(value) else value

    return change


def together(*changes):
    return lambda results: [change(results) for change in changes]
