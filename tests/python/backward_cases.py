"""Seeded problems for the backward pass, and their gradients by NumPy in f64."""

import dataclasses

import numpy as np

BAD_INDICES = [-2, -(2**31), 2**31 - 1]


@dataclasses.dataclass(frozen=True)
class Case:
    """All that a problem is made from, so that a failure can print it."""

    seed: int = 0
    form: str = "outer"
    dim: int = 6
    length: int = 9  # of the longest list
    batches: int = 5
    vectors: int = 50
    lists: str = (
        "fixed"  # or "padded", "ragged", or "sliced" for several calls on slices of offsets
    )
    type: str = "f32"
    out_type: str | None = None
    layout: str = "plain"  # of the source; or "unaligned", "strided", or "trimmed" for `dim`
    far: bool = False  # from the origin
    index_type: str = "i4"
    index_base: int = 0
    pad: int | None = None
    hot: bool = False  # most entries name one vector
    bad: bool = False  # some indices are out of range
    weights: str | None = None  # or "positive", "mixed"
    center: str | None = None  # or "mean", "f32", "f64"
    divide: str | None = None
    base: bool = False
    rhs: str | None = None  # or "number", "array"
    responses: int = 0
    dg: str | None = "dense"  # or a layout from LAYOUTS_OF_DG, "packed", "low rank"
    dg_type: str | None = None
    rank: int = 1
    given: tuple[str, ...] = ()  # besides dG
    wanted: tuple[str, ...] | None = None  # by default all that the problem has
    deterministic: bool = False
    threads: int | None = None

    @property
    def real(self):
        return "f64" if "f64" in (self.type, self.out_type) else "f32"

    @property
    def side(self):
        return self.length if self.form == "inner" else self.dim

    def outputs(self):
        if self.wanted is not None:
            return self.wanted
        outer = self.form == "outer"
        has = {
            "source": True,
            "response": self.responses > 0,
            "weights": outer,
            "rhs": outer and not self.responses,
            "centers": self.center in ("f32", "f64"),
            "trace": "t" in self.given,
        }
        return tuple(name for name in has if has[name])


LAYOUTS_OF_DG = ["dense", "transposed", "strided", "one value", "one matrix", "one column"]


def rounded(values, element):
    """The nearest values that a type holds, as f64. bf16 truncates."""
    if element == "bf16":
        return (values.astype("f4").view("u4") & 0xFFFF0000).view("f4").astype("f8")
    return values.astype(f"f{int(element[1:]) // 8}").astype("f8")


class Problem:
    """A case's arrays, as f64 and with the indices flat. Padding has NaN as its weight and rhs."""

    def __init__(self, case):
        self.case, self.random = case, np.random.default_rng(case.seed)
        shift = (1e4 if case.type == "f32" else 1e12) if case.far else 0
        self.source = rounded(self.random.normal(shift, 1, (case.vectors, case.dim)), case.type)
        self._make_lists()
        self._make_terms(shift)
        self._make_gradients()
        if "t" in case.given and (case.weights == "mixed" or case.base):
            self._avoid_doubtful_traces()

    def normal(self, *shape, element=None):
        return rounded(self.random.normal(size=shape), element or self.case.real)

    def _make_lists(self):
        case, random = self.case, self.random
        lengths, first = np.full(case.batches, case.length), 0
        if case.lists in ("ragged", "sliced"):
            lengths = random.integers(case.length + 1, size=case.batches)
            lengths[random.permutation(case.batches)[:3]] = [case.length, 0, 1][: case.batches]
            first = 3 * (case.lists == "sliced")
        self.offsets = first + np.cumsum([0, *lengths])
        entries = self.offsets[-1] + first
        self.indices = random.integers(case.vectors, size=entries) + case.index_base
        if case.hot:
            self.indices[random.random(entries) < 0.7] = self.indices[0]
        if case.bad:
            beyond = [case.index_base + case.vectors, *BAD_INDICES]
            beyond += [2**32 + 1, -(2**63)] * (case.index_type == "i8") + [0] * case.index_base
            spoilt = random.random(entries) < 0.2
            self.indices[spoilt] = random.choice(beyond, spoilt.sum())
        self.pad = -1 if case.pad is None else case.pad
        if case.lists == "padded" or case.pad is not None:
            self.indices[random.random(entries) < 0.3] = self.pad
            if case.batches > 2:
                self.indices[self.offsets[1] : self.offsets[2]] = self.pad

    def _make_terms(self, shift):
        case, padding = self.case, self.indices == self.pad
        self.weights = self.centers = self.base = self.response = self.rhs = None
        if case.weights:  # eighths, so that no rounding decides the sign of a sum
            least = 1 if case.weights == "positive" else -6
            self.weights = np.where(
                padding, np.nan, self.random.integers(least, 17, len(padding)) / 8
            )
        if case.center in ("f32", "f64"):
            self.centers = rounded(
                shift + self.random.normal(size=(case.batches, case.dim)), case.center
            )
        if case.base:
            self.base = self.normal(case.dim, case.dim)
            self.base = np.tril(self.base) + np.tril(self.base, -1).T
        if case.responses:
            self.response = self.normal(case.vectors, case.responses)
        if case.rhs:
            self.rhs = (
                -1.5
                if case.rhs == "number"
                else np.where(padding, np.nan, self.normal(len(padding)))
            )

    def _make_gradients(self):
        case = self.case
        batches, side = case.batches, case.side
        shapes = {"t": (), "b": (case.responses or 1, case.dim), "mean": (case.dim,)}
        self.given = {k: self.normal(batches, *shapes[k]) for k in case.given if k in shapes}
        if "skip" in case.given:
            self.given["skip"] = self.random.choice([0, 0, 1, -4], batches)
        if case.dg == "low rank":
            self.given |= {k: self.normal(batches, case.rank, side) for k in ("left", "right")}
        elif case.dg:
            whole = (
                (batches, side * (side + 1) // 2) if case.dg == "packed" else (batches, side, side)
            )
            shape = {
                "one value": (1, 1, 1),
                "one matrix": (1, side, side),
                "one column": (batches, side, 1),
            }
            self.stored_dg = self.normal(*shape.get(case.dg, whole), element=case.dg_type)
            self.given["gram"] = (
                self.stored_dg if case.dg not in shape else np.broadcast_to(self.stored_dg, whole)
            )

    def _avoid_doubtful_traces(self):
        """Where the terms of a trace cancel, rounding decides whether dt counts. It is then 0."""
        for batch in range(self.case.batches):
            if (entries := self.kept_entries(batch)) is not None:
                terms = _List(self, batch, entries, np.positive).terms_of_trace()
                if abs(terms.sum()) < 1e-4 * abs(terms).sum():
                    self.given["t"][batch] = 0

    def kept_entries(self, batch):
        """None for a list that is left out."""
        case, (begin, end) = self.case, self.offsets[batch : batch + 2]
        if not 0 <= begin <= end <= len(self.indices) or end - begin > case.length:
            return None
        if "skip" in self.given and self.given["skip"][batch]:
            return None
        stored = self.indices[begin:end]
        in_range = (stored >= case.index_base) & (stored < case.vectors + case.index_base)
        return begin + np.flatnonzero(in_range & (stored != self.pad))

    def dense_dg(self, batch, each=np.positive):
        """A batch's dG as a whole matrix, with a function applied to each given value."""
        side, given = self.case.side, self.given
        if "left" in given:
            return each(-given["left"][batch].T) @ each(given["right"][batch])
        dg = np.zeros((side, side))
        if "gram" in given:
            dg[np.tril_indices(side) if self.case.dg == "packed" else ...] = each(
                given["gram"][batch]
            )
        return dg

    def divisor(self, weights):
        count, total = len(weights), weights.sum()
        choices = {None: 1, "n": count, "n-1": max(count - 1, 1), "sum": total, "sum-1": total - 1}
        return choices[self.case.divide] if count else 1

    def gradients(self, each=np.positive):
        """With `each` as np.abs, every term counts as positive, which bounds the rounding error."""
        case = self.case
        shapes = {
            "source": self.source.shape,
            "response": (case.vectors, case.responses),
            "weights": self.indices.shape,
            "rhs": self.indices.shape,
            "centers": (case.batches, case.dim),
            "trace": (case.batches,),
        }
        totals = {name: np.zeros(shape) for name, shape in shapes.items()}
        for batch in range(case.batches):
            if (entries := self.kept_entries(batch)) is not None:
                _List(self, batch, entries, each).add_gradients(totals)
        return totals


class _List:
    """The chain rule for one list, a step at a time and with no simplification."""

    def __init__(self, problem, batch, entries, each):
        self.problem, self.case, self.batch, self.entries = problem, problem.case, batch, entries
        self.each, self.minus = each, each(-1)
        self.rows = problem.indices[entries] - self.case.index_base
        self.w = np.ones(len(entries)) if problem.weights is None else problem.weights[entries]
        self.d = problem.divisor(self.w)
        self.about_mean = self.case.center == "mean" and len(entries) > 0
        self.has_centre = not self.about_mean or self.w.sum() != 0
        self.dx, self.dw = np.zeros((len(entries), self.case.dim)), np.zeros(len(entries))

    def given(self, name):
        return self.each(self.problem.given[name][self.batch])

    def centred(self):
        problem, w = self.problem, self.w
        x = problem.source[self.rows]
        if problem.centers is not None:
            x = x - problem.centers[self.batch]
        if self.about_mean:
            x = x - x[0]
            x -= w @ x / w.sum()
        return x

    def terms_of_trace(self):
        if self.d <= 0 or not self.has_centre:
            return np.zeros(0)
        terms, base = self.w * (self.centred() ** 2).sum(axis=1) / self.d, self.problem.base
        return terms if base is None else np.append(terms, np.diag(base))

    def add_gradients(self, totals):
        problem, each, w = self.problem, self.each, self.w
        if not self.has_centre:
            return
        x = self.centred()
        if self.about_mean and each is np.abs:  # the mean has a rounding error too
            x = abs(x) + abs(w) @ abs(x) / abs(w.sum())
        if self.d > 0:
            self.from_matrix(each(x), totals)
        dc = self.minus * self.dx.sum(axis=0)
        totals["centers"][self.batch] = dc
        if self.about_mean:
            share = (dc + (self.given("mean") if "mean" in problem.given else 0)) / each(w.sum())
            self.dx += np.outer(each(w), share)
            self.dw += each(x) @ share
        np.add.at(totals["source"], self.rows, self.dx)
        totals["weights"][self.entries] = self.dw

    def from_matrix(self, x, totals):
        problem, w, d = self.problem, self.each(self.w), self.d
        ds = problem.dense_dg(self.batch, self.each)
        if "t" in problem.given and self.terms_of_trace().sum() > 0:
            totals["trace"][self.batch] = self.given("t")
            ds = ds + self.given("t") * np.eye(len(ds))
        if self.case.form == "inner":
            places = self.entries - problem.offsets[self.batch]
            self.dx += (ds + ds.T)[np.ix_(places, places)] @ x / d
            return
        product = x @ (ds + ds.T) / d
        self.dx += w[:, None] * product
        self.dw += (product * x).sum(axis=1) / 2
        if "b" in problem.given:
            self.from_b(x, w, totals)
        if self.case.divide in ("sum", "sum-1"):
            self.dw += self.minus * (w @ self.dw) / d

    def from_b(self, x, w, totals):
        problem, db = self.problem, self.given("b")
        dr = x @ db.T
        if problem.response is None:
            r = np.broadcast_to(0 if problem.rhs is None else problem.rhs, problem.indices.shape)
            self.dx += np.outer(self.each(r[self.entries]), db)
            totals["rhs"][self.entries] = dr[:, 0]
            return
        y = self.each(problem.response[self.rows])
        self.dx += w[:, None] * y / self.d @ db
        self.dw += (y * dr).sum(axis=1) / self.d
        np.add.at(totals["response"], self.rows, w[:, None] * dr / self.d)


def random_case(seed, **fixed):
    """A mix of all options. `fixed` overrides any of them."""
    random = np.random.default_rng([seed, 1])

    def pick(name, *choices):
        return fixed.setdefault(name, choices[random.integers(len(choices))])

    outer = pick("form", "outer", "outer", "inner") == "outer"
    pick("dim", 1, 2, 3, 4, 5, 8, 15, 16, 17, 24, 31, 32, 33, 48, 65)
    pick("length", 1, 2, 3, 4, 5, 8, 15, 16, 17, 24, 31, 32, 33, 48, 65)
    pick("batches", 1, 2, 7, 19)
    pick("vectors", 3, 40, 500)
    pick("lists", "fixed", "padded", "ragged", "sliced")
    pick("type", "f32", "f32", "f64", "f16", "bf16")
    pick("out_type", None, None, None, "f64", "f16")
    pick("layout", "plain", "plain", "unaligned", "strided", "trimmed")
    pick("index_type", "i4", "i8")
    pick("index_base", 0, 0, 1)
    pick("pad", None, None, None, 2, -7)
    center = pick("center", None, None, "mean", "mean", "f32", "f64")
    pick("divide", None, None, "n", "n-1", "sum", "sum-1")
    pick(
        "dg",
        *LAYOUTS_OF_DG,
        "dense",
        "dense",
        "packed",
        "packed",
        "low rank",
        "low rank",
        "low rank",
        None,
    )
    pick("dg_type", None, None, None, "f32", "f16", "bf16")
    pick("rank", 1, 1, 2, 3, 9)
    pick("deterministic", False, True)
    if outer:
        pick("weights", None, "positive", "mixed")
        pick("base", False, True)
        if not pick("responses", 0, 0, 0, 0, 1, 2, 5):
            pick("rhs", None, "number", "array", "array")
    chances = {"t": 0.4, "b": 0.6 * outer, "mean": 0.5 * (center == "mean"), "skip": 0.15}
    pick("given", tuple(name for name, chance in chances.items() if random.random() < chance))
    return Case(seed, **fixed)
