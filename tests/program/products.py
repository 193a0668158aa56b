"""Jobs of gemm with known answers."""

from dataclasses import dataclass, field

import h5py
import numpy as np
import reference

from jobs import Job


@dataclass
class Products(Job):
    """Options are named as on the command line. Arrays are among them, as h5py shows them."""

    source: None = None
    indices: None = None
    options: dict = field(default_factory=dict)

    def save(self, path="in.h5"):
        reference.save(path, **{k: v for k, v in self.options.items() if isinstance(v, np.ndarray)})

    def arguments(self, output="out.h5"):
        return ["gemm", *super().arguments(output)[1:]]

    def check(self, output="out.h5"):
        check(output, **self.options)


def job(device="cpu", **options):
    return Products(options=options, device=device)


def product(a, b, c=0, *, wide, order="row", alpha=1, beta=0, size=np.asarray, **options):
    """The definition, computed in the type `wide` on the `size` of every factor."""

    def pages(name, stored):
        stack = np.array(stored, wide, ndmin=3)[options.get(f"{name}_indices", ...)]
        turned = options.get(f"trans_{name}", False) != (order == "column")
        return size(stack.swapaxes(1, 2) if turned else stack)

    result = size(wide(alpha)) * (pages("a", a) @ pages("b", b))
    if beta:
        result = result + size(wide(beta)) * pages("c", c)
    return result.swapaxes(1, 2) if order == "column" else result


def check(path, **options):
    """Asserts that /c has the right type and shape, and is within the promised accuracy."""
    read = [options[name].dtype for name in ("abc" if options.get("beta") else "ab")]
    with h5py.File(path) as file:
        got = file["c"][...]
        if all(dtype.kind in "iub" for dtype in read):
            assert got.dtype == np.int64
            assert np.array_equal(got, product(wide=np.int64, **options))
            return
        out_type = reference.type_name(file["c"])
    default = "f64" if np.result_type("f4", *read) == np.float64 else "f32"
    assert out_type == options.get("out_type", default)
    in_f64 = out_type == "f64" or np.result_type("f4", *read[:2]) == np.float64
    expected = product(wide=reference.WIDE, **options)
    allowed = (1e-14 if in_f64 else 4e-6) * product(wide=float, size=np.abs, **options)
    if out_type != ("f64" if in_f64 else "f32"):
        sizes = np.maximum(np.abs(got.astype(float)), 2.0**-14)
        allowed += sizes * 2.0 ** -(reference.FRACTION_BITS[out_type] + 1)
    assert got.shape == expected.shape
    assert np.all(np.abs(got - expected) <= allowed)


def mixed(seed, device="cpu", pages=20, ways=None):
    """A seeded mix of every option. `ways` says how a and b are given."""
    rng = np.random.default_rng(seed)
    batches = int(rng.integers(100, 400))
    m, k, n = (int(side) for side in rng.choice([1, 2, 3, 5, 8, 17], 3))
    integers, column = seed % 3 == 2, seed % 2 == 1
    options = {"order": "column"} if column else {}

    def values(way, rows, columns, turned):
        shape = (columns, rows) if turned != column else (rows, columns)
        shape = {"each": (batches,), "picked": (pages,), "one": (1,), "2-D": ()}[way] + shape
        if not integers:
            return rng.standard_normal(shape).astype(rng.choice(["f2", "f4", "f4", "f8"]))
        dtype = rng.choice(["i4", "i4", "i8", "i2"])
        return rng.integers(-(2**31), 2**31, shape).astype(dtype)

    ways = ways or rng.permutation(
        [rng.choice(["each", "picked"]), rng.choice(["each", "one", "2-D"])]
    )
    for name, way, shape in zip("ab", ways, [(m, k), (k, n)], strict=True):
        turned = bool(rng.integers(2))
        options[name] = values(way, *shape, turned)
        if turned:
            options[f"trans_{name}"] = True
        if way == "picked":
            options[f"{name}_indices"] = rng.integers(0, pages, batches)
    if rng.integers(3):
        options |= {"alpha": -3, "beta": 2} if integers else {"alpha": -0.75, "beta": 1.5}
        options["c"] = values(rng.choice(["each", "each", "2-D"]), m, n, False)
    if not integers and rng.integers(2):
        options["out_type"] = str(rng.choice(["f16", "bf16", "f32", "f64"]))
    return job(device, **options)
