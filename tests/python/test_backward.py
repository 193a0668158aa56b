"""The backward pass of gram against NumPy. On a GPU these are the main tests of its kernels."""

import dataclasses
import importlib.util
import itertools

import gsyrk
import numpy as np
import pytest
from backward_cases import LAYOUTS_OF_DG, Case, Problem, random_case
from gsyrk._backward import backward
from kinds import INDICES, SOURCE, Torch

FORMS = ["outer", "inner"]
# 64 times the unit roundoff, of the sum of the magnitudes of a gradient's terms.
TOLERANCES = {"f32": 2.0**-18, "f64": 2.0**-47}
DTYPES = {"f16": "f2", "f32": "f4", "f64": "f8"}
GUARD = 64  # values on each side of an array


def put(kind, values, element):
    if element != "bf16":
        return kind.put(values.astype(DTYPES.get(element, element)))
    if isinstance(kind, Torch):
        return kind.put(values.astype("f4")).bfloat16()
    return kind.put(values.astype(pytest.importorskip("ml_dtypes").bfloat16))


def has_bf16(kind):
    return isinstance(kind, Torch) or (not kind.on_gpu and importlib.util.find_spec("ml_dtypes"))


def guarded(kind, values, element, filler, shift=0):
    """The values on the device, and the larger array of `filler` that they lie in."""
    whole = np.full(values.size + 2 * GUARD + shift, filler, "f8")
    inside = slice(GUARD + shift, GUARD + shift + values.size)
    whole[inside] = values.ravel()
    whole = put(kind, whole, element)
    return whole[inside].reshape(values.shape), whole


def put_source(kind, problem):
    """NaN lies around and between the vectors."""
    case = problem.case
    gap = {"strided": 3, "trimmed": 8}.get(case.layout, 0)
    wide = np.pad(problem.source, [(0, 0), (0, gap)], constant_values=np.nan)
    source, _ = guarded(kind, wide, case.type, np.nan, shift=case.layout == "unaligned")
    return source if case.layout == "trimmed" else source[:, : case.dim]


def put_dg(kind, problem):
    case, values = problem.case, problem.stored_dg
    element = case.dg_type or case.real
    if case.dg == "transposed":
        return put(kind, values.swapaxes(1, 2).copy(), element).swapaxes(1, 2)
    if case.dg == "strided" or (case.dg == "packed" and case.seed % 2):
        wide = np.full((*(extent + 1 for extent in values.shape), 2), np.nan)
        inside = (*[slice(1, None)] * values.ndim, 0)
        wide[inside] = values
        return put(kind, wide, element)[inside]
    dg, _ = guarded(kind, values, element, np.nan)
    return kind.xp.broadcast_to(dg, problem.given["gram"].shape)


def put_options(kind, problem, entries):
    case = problem.case
    names = "form", "index_base", "pad", "divide", "out_type", "deterministic", "threads"
    options = {name: getattr(case, name) for name in names}
    options |= {"packed": case.dg == "packed", "ridge_trace": 0.5 * ("t" in case.given)}
    options["dim"] = case.dim if case.layout == "trimmed" else None
    for name in "weights", "rhs", "base", "response":
        value = options[name] = getattr(problem, name)
        if isinstance(value, np.ndarray):
            shaped = value.reshape(entries) if name in ("weights", "rhs") else value
            options[name] = put(kind, shaped, case.real)
    given = problem.centers is not None
    options["center"] = put(kind, problem.centers, case.center) if given else case.center
    return options


def run(kind, problem):
    """Returns the gradients that the case wants. Nothing around them may change."""
    case = problem.case
    ragged = case.lists in ("ragged", "sliced")
    entries = problem.indices.shape if ragged else (case.batches, case.length)
    source, options = put_source(kind, problem), put_options(kind, problem, entries)
    indices = put(kind, problem.indices.reshape(entries), case.index_type)
    offsets = kind.put(problem.offsets) if ragged else None
    given = {
        name: put_dg(kind, problem)
        if name == "gram"
        else put(kind, values, "i4" if name == "skip" else case.real)
        for name, values in problem.given.items()
    }
    shapes = {
        "source": tuple(source.shape),
        "response": (case.vectors, case.responses),
        "centers": (case.batches, case.dim),
        "trace": (case.batches,),
    }
    arrays = {
        k: guarded(kind, np.zeros(shapes.get(k, entries)), case.real, 7) for k in case.outputs()
    }

    cuts = {0, case.batches} | ({1, case.batches // 2} if case.lists == "sliced" else set())
    for begin, end in itertools.pairwise(sorted(cuts)):
        some = slice(begin, end)
        wanted = {k: v[some] if k in ("centers", "trace") else v for k, (v, _) in arrays.items()}
        center = options["center"] if problem.centers is None else options["center"][some]
        backward(
            source,
            indices,
            offsets[begin : end + 1] if ragged else None,
            given={name: array[some] for name, array in given.items()},
            wanted=wanted,
            **options | {"center": center},
        )

    results = {}
    for name, (array, whole) in arrays.items():
        values = kind.get(whole)
        assert (values[:GUARD] == 7).all(), f"wrote before {name} in {case}"
        assert (values[-GUARD:] == 7).all(), f"wrote after {name} in {case}"
        results[name] = values[GUARD:-GUARD].reshape(tuple(array.shape))
    return results


def check_problem(kind, problem):
    case, results = problem.case, run(kind, problem)
    expected, magnitudes = problem.gradients(), problem.gradients(np.abs)
    faults = []
    for name, whole in results.items():
        got = whole.reshape(expected[name].shape) if name != "source" else whole[:, : case.dim]
        assert name != "source" or not whole[:, case.dim :].any(), f"wrote past dim in {case}"
        bound = TOLERANCES[case.real] * magnitudes[name]
        if got.ndim == 2:  # a kernel may scale a row's values together
            bound = np.broadcast_to(bound.max(axis=1, keepdims=True, initial=0), got.shape)
        wrong = np.argwhere(~(abs(got - expected[name]) <= bound))
        if len(wrong):
            at = tuple(wrong[0])
            faults.append(
                f"{name}: {len(wrong)} of {got.size} are wrong, from {wrong[0]} to {wrong[-1]}; "
                f"the first is {got[at]}, and not {expected[name][at]} ± {bound[at]:.2g}"
            )
    if faults:
        pytest.fail("\n".join([str(case), *faults]), pytrace=False)
    return results


def check(kind, case):
    if not has_bf16(kind):
        types = {k: "f16" for k in ("type", "dg_type") if getattr(case, k) == "bf16"}
        case = dataclasses.replace(case, **types)
    return check_problem(kind, Problem(case))


def loss_of(problem):
    """The sum of the forward pass's results times their given gradients, with t's ridge 0.5."""
    case, given = problem.case, problem.given
    options = {name: getattr(case, name) for name in ("form", "index_base", "pad", "divide")}
    options |= {
        "weights": problem.weights,
        "base": problem.base,
        "ridge_trace": 0.5,
        "check": False,
    }
    lists = problem.source, problem.indices, problem.offsets
    options["center"] = case.center if problem.centers is None else problem.centers
    gram, mean = gsyrk.gram(*lists, **options, also="mean")
    terms = [gram * [problem.dense_dg(batch) for batch in range(case.batches)]]
    terms += [mean * given["mean"]] if "mean" in given else []
    for k in range(given["b"].shape[1] if "b" in given else 0):
        r = np.zeros(len(problem.indices)) + (0 if problem.rhs is None else problem.rhs)
        for batch in range(case.batches if case.responses else 0):
            entries = problem.kept_entries(batch)
            w, rows = problem.weights[entries], problem.indices[entries] - case.index_base
            r[entries] = w * problem.response[rows, k] / (problem.divisor(w) or 1)
        terms.append(gsyrk.gram(*lists, **options, rhs=r)[1] * given["b"][:, k])
    return sum(np.nansum(term) for term in terms)


@pytest.mark.parametrize("form", FORMS)
def test_the_reference_agrees_with_finite_differences(form):
    fixed = {"type": "f64", "lists": "ragged", "batches": 4, "dim": 3, "length": 6, "vectors": 9}
    fixed |= {"form": form} | ({"weights": "mixed"} if form == "outer" else {})
    for seed in range(60):
        case = random_case(seed, **fixed)
        given = {*case.given, "t"} - {"skip"}
        problem = Problem(dataclasses.replace(case, given=tuple(sorted(given))))
        for batch in range(case.batches):  # the inner form's padding gets no ridge
            kept = problem.kept_entries(batch) - problem.offsets[batch] if form == "inner" else ...
            problem.given["t"][batch] = 0.5 * np.diag(problem.dense_dg(batch))[kept].sum()
        if problem.weights is not None:
            problem.weights += 0.01  # so that no sum is on the edge of having no matrix
        gradients = problem.gradients()
        for name in "source", "weights", "centers", "rhs", "response":
            values = getattr(problem, name)
            if not isinstance(values, np.ndarray):
                continue
            step, losses = 1e-6 * problem.normal(*values.shape), []
            for sign in 1, -1:
                setattr(problem, name, values + sign * step)
                losses.append(loss_of(problem))
            setattr(problem, name, values)
            change = (gradients[name] * step).sum()
            assert (losses[0] - losses[1]) / 2 == pytest.approx(change, 1e-5, 1e-11), (name, case)


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_mixes_of_all_options(kind, first):
    for seed in range(first, first + 50):
        check(kind, random_case(seed))


SIZES = [1, 3, 4, 5, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257]


@pytest.mark.parametrize("dg", ["dense", "packed", "low rank"])
@pytest.mark.parametrize("form", FORMS)
def test_sides_and_lengths(kind, form, dg):
    """Each size is a dim and a length, once with few options and once with a mix."""
    for at, dim in enumerate(SIZES):
        shape = {"form": form, "dg": dg, "dim": dim, "batches": 3}
        check(kind, Case(at, length=SIZES[(5 * at + 2) % 16], vectors=300, **shape))
        check(kind, random_case(1000 + at + len(dg), length=SIZES[(7 * at + 13) % 16], **shape))


@pytest.mark.parametrize(
    ("element", "out_type"),
    [("f16", None), ("bf16", None), ("f32", None), ("f32", "f64"), ("f64", None)],
)
def test_types_in_the_shapes_of_the_benchmarks(kind, element, out_type):
    if element == "bf16" and not has_bf16(kind):
        pytest.skip("these arrays have no bf16")
    for form, dg in itertools.product(FORMS, ["dense", "low rank"]):
        for dim, length in (32, 32), (64, 256), (128, 32), (256, 256):
            given = ("b",) * (dg == "low rank" and form == "outer")
            case = Case(
                dim,
                form,
                dim,
                length,
                2,
                400,
                type=element,
                out_type=out_type,
                dg=dg,
                given=given,
                rhs="array" if given else None,
            )
            check(kind, dataclasses.replace(case, wanted=("source",)))


@pytest.mark.parametrize("form", FORMS)
def test_large_sides_and_long_lists(kind, form):
    for seed, dg in enumerate(["dense", "packed", "low rank", "transposed"]):
        for side, terms, batches in (530, 70, 2), (3, 9000, 4), (40, 4200, 3):
            dim, length = (side, terms) if form == "outer" else (terms, side)
            check(
                kind,
                random_case(
                    2000 + seed + side,
                    form=form,
                    dg=dg,
                    dim=dim,
                    length=length,
                    batches=batches,
                    vectors=60,
                ),
            )
    dim, length = (1100, 70) if form == "outer" else (70, 1100)
    check(kind, Case(0, form, dim, length, 1, lists="padded", center="mean"))


@pytest.mark.parametrize("form", FORMS)
def test_many_batches(kind, form):
    for seed, (dim, length) in enumerate([(3, 12), (20, 7)]):
        check(kind, random_case(3000 + seed, form=form, dim=dim, length=length, batches=700))


@pytest.mark.parametrize("form", FORMS)
def test_every_centre_with_every_divisor(kind, form):
    choices = (
        [None, "mean", "f32", "f64"],
        [None, "n", "n-1", "sum", "sum-1"],
        ["dense", "low rank"],
    )
    for seed, (center, divide, dg) in enumerate(itertools.product(*choices)):
        given = ("t", *["b"] * (form == "outer"), *["mean"] * (center == "mean"))
        check(
            kind,
            random_case(
                4000 + seed, form=form, center=center, divide=divide, dg=dg, given=given, batches=4
            ),
        )


@pytest.mark.parametrize("layout", [*LAYOUTS_OF_DG, "packed"])
def test_layouts_and_types_of_dg(kind, layout):
    choices = FORMS, [3, 37, 64], [(None, "f32"), ("f16", "f32"), ("bf16", "f64")]
    for seed, (form, side, (dg_type, element)) in enumerate(itertools.product(*choices)):
        check(kind, Case(seed, form, side, side, 3, type=element, dg=layout, dg_type=dg_type))


@pytest.mark.parametrize("responses", [1, 2, 3, 8, 15, 16, 17, 33, 40])
def test_responses_as_after_a_solve(kind, responses):
    for seed, dg in enumerate(["low rank", "low rank", "low rank", "dense", None]):
        fixed = {"form": "outer", "responses": responses, "rank": responses, "batches": 4}
        check(
            kind,
            random_case(
                5000 + 5 * responses + seed, dg=dg, given=("b", "t")[: 1 + seed % 2], **fixed
            ),
        )
    check(kind, random_case(responses, form="inner", dg="low rank", rank=responses))


@pytest.mark.parametrize("dg", ["dense", "low rank"])
def test_each_gradient_alone(kind, dg):
    full = Case(
        0, dim=20, length=40, lists="padded", weights="mixed", divide="sum", dg=dg, given=("t", "b")
    )
    for case in (
        dataclasses.replace(full, center="f32", rhs="array"),
        dataclasses.replace(full, center="mean", responses=3, given=("t", "b", "mean")),
        Case(0, "inner", 20, 40, center="f32", dg=dg, given=("t",)),
        Case(0, "inner", 20, 40, lists="ragged", center="mean", dg=dg, given=("t", "mean")),
    ):
        for name in case.outputs():
            assert check(kind, dataclasses.replace(case, wanted=(name,)))[name].any()
        for name in case.given:
            assert check(kind, dataclasses.replace(case, dg=None, given=(name,)))["source"].any()
        check(kind, dataclasses.replace(case, wanted=()))
        check(kind, dataclasses.replace(case, dg=None, given=()))


@pytest.mark.parametrize("form", FORMS)
def test_repeated_and_hot_indices(kind, form):
    for seed in range(12):
        check(
            kind,
            random_case(
                6000 + seed,
                form=form,
                hot=True,
                batches=40,
                vectors=[1, 2, 300][seed % 3],
                pad=None,
            ),
        )


@pytest.mark.parametrize("form", FORMS)
def test_bad_indices_count_as_padding(kind, form):
    for seed in range(20):
        check(kind, random_case(7000 + seed, form=form, bad=True))


@pytest.mark.parametrize("form", FORMS)
def test_bad_offsets_touch_nothing_outside_the_arrays(kind, form):
    for seed in range(8):
        fixed = {"lists": "ragged", "batches": 12, "length": 40, "type": "f32", "dg_type": None}
        problem = Problem(
            random_case(8000 + seed, form=form, dg=["dense", "low rank"][seed % 2], **fixed)
        )
        offsets = problem.offsets
        offsets[[0, 3, 6, 9]] = offsets[1] + 1, -1, 2**62, -(2**63)
        offsets[-1] = len(problem.indices) + 1
        # A GPU searches the offsets for its tasks, so there bad ones can hide a good list.
        source = (run if kind.on_gpu else check_problem)(kind, problem)["source"]
        assert np.isfinite(source).all()
        assert kind.on_gpu or source.any()


def test_an_inner_list_that_is_longer_than_the_side_is_left_out(kind):
    problem = Problem(Case(form="inner", lists="ragged", batches=9))
    problem.offsets = np.array([0, 4, 14, 20, 20, 20, 20, 20, 20, 21])
    check_problem(kind, problem)


@pytest.mark.parametrize("dg", ["dense", "low rank"])
@pytest.mark.parametrize(
    ("center", "divide"), [("mean", None), ("mean", "sum-1"), (None, "sum"), ("f32", "sum-1")]
)
def test_the_gradients_of_a_batch_with_no_matrix_are_not_read(kind, center, divide, dg):
    given = ("t", "b", *["mean"] * (center == "mean"))
    problem = Problem(
        Case(
            0,
            "outer",
            5,
            4,
            weights="positive",
            center=center,
            divide=divide,
            rhs="array",
            dg=dg,
            given=given,
        )
    )
    weights = problem.weights.reshape(5, 4)
    weights[:4] = [[1, -1, 2, -2], [0.25] * 4, [-1] * 4, [0] * 4]
    for batch, w in enumerate(weights):
        no_mean = center == "mean" and w.sum() == 0
        for name, values in problem.given.items():
            if no_mean or (problem.divisor(w) <= 0 and name != "mean"):
                values[batch] = np.nan
    assert check_problem(kind, problem)["source"].any()


@pytest.mark.parametrize("dg", ["dense", "low rank"])
@pytest.mark.parametrize("form", FORMS)
def test_nan_in_a_skipped_list_does_not_spread(kind, form, dg):
    problem = Problem(Case(0, form, 20, 20, 9, center="mean", dg=dg, given=("t", "mean", "skip")))
    skipped = problem.given["skip"] != 0
    assert 0 < skipped.sum() < 9
    problem.indices[problem.indices == 0] = 1
    problem.indices.reshape(9, 20)[skipped, 3], problem.source[0] = 0, np.nan
    for name in problem.given.keys() - {"skip"}:
        problem.given[name][skipped] = np.nan
    check_problem(kind, problem)


@pytest.mark.parametrize("dg", ["dense", "low rank"])
@pytest.mark.parametrize("lists", ["padded", "ragged"])
def test_nan_in_the_places_of_inner_padding_does_not_spread(kind, lists, dg):
    """A square root of the zeros there has an infinite gradient."""
    problem = Problem(Case(0, "inner", 7, 37, lists=lists, center="mean", dg=dg))
    for batch in range(5):
        unused = np.ones(37, bool)
        unused[problem.kept_entries(batch) - problem.offsets[batch]] = False
        for name, values in problem.given.items():
            values[batch][:, unused] = np.nan
            if name == "gram":
                values[batch][unused] = np.nan
    check_problem(kind, problem)


def test_a_trace_that_is_not_positive_has_no_gradient(kind):
    problem = Problem(Case(batches=4, length=3, weights="positive", center="mean", given=("t",)))
    problem.indices[:3], problem.indices[3:6] = 5, -1
    problem.weights[6:9] *= -1
    assert (check_problem(kind, problem)["trace"] != 0).tolist() == [False, False, False, True]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("element", "center"), [("f32", "mean"), ("f64", "mean"), ("f32", "f64")])
def test_points_far_from_the_origin(kind, form, element, center):
    for seed, (dim, length) in enumerate(itertools.product([3, 40], [5, 30, 300])):
        check(
            kind,
            random_case(
                9000 + seed,
                form=form,
                type=element,
                center=center,
                far=True,
                dim=dim,
                length=length,
                batches=3,
            ),
        )


@pytest.mark.parametrize("form", FORMS)
def test_empty_problems(kind, form):
    for sizes in {"length": 0}, {"dim": 0}, {"length": 0, "lists": "ragged", "batches": 2}:
        check(kind, Case(0, form, center="mean", divide="n", given=("t", "mean"), **sizes))
    source = kind.put(SOURCE)
    wanted = {"source": source * 0}
    backward(source, kind.put(INDICES[:0]), given={"t": source[:0, 0]}, wanted=wanted, form=form)
    assert not kind.get(wanted["source"]).any()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("side", "terms", "batches"), [(3, 20, 3000), (32, 32, 300), (100, 3000, 3)]
)
def test_deterministic_bits(kind, form, side, terms, batches):
    dim, length = (side, terms) if form == "outer" else (terms, side)
    shape = {"form": form, "dim": dim, "length": length, "batches": batches, "vectors": 300}
    for seed, dg in enumerate(["dense", "low rank"]):
        case = random_case(
            10000 + side + seed,
            **shape,
            type="f32",
            dg=dg,
            dg_type=None,
            hot=True,
            deterministic=True,
            threads=1,
        )
        problem = Problem(case)
        first = check_problem(kind, problem)
        for threads in 2, 5:
            problem.case = dataclasses.replace(case, threads=threads)
            for name, values in run(kind, problem).items():
                assert values.tobytes() == first[name].tobytes(), (
                    f"{name} changed in {problem.case}"
                )


def small_call(kind, indices, dg):
    wanted = {"source": kind.put(SOURCE * 0)}
    arguments = kind.put(SOURCE), indices
    return lambda **options: backward(
        *arguments, given={"gram": dg}, wanted=wanted, **options
    ), wanted["source"]


def gradient_of_the_sum():
    expected = np.zeros_like(SOURCE)
    np.add.at(expected, INDICES, 2 * SOURCE[INDICES].sum(axis=2, keepdims=True))
    return expected


def test_indices_with_several_leading_axes(kind):
    dg = kind.put(np.ones((7, 2, 6, 6), "f4"))
    for view in dg, dg.swapaxes(0, 1):
        indices = np.stack([INDICES] * 2, axis=int(view is dg))
        call, gradient = small_call(kind, kind.put(indices), view)
        call()
        kind.assert_equal(gradient, 2 * gradient_of_the_sum())


@pytest.mark.parametrize("deterministic", [False, True])
def test_a_call_can_be_captured(gpu, deterministic):
    call, gradient = small_call(gpu, gpu.put(INDICES.ravel()), gpu.put(np.ones((7, 6, 6), "f4")))
    offsets = gpu.put(np.arange(0, 64, 9))
    with gpu.captured() as replay:
        call(offsets=offsets, deterministic=deterministic)
    replay()
    replay()
    gpu.assert_equal(gradient, 2 * gradient_of_the_sum())


def zeros(*shape):
    return np.zeros(shape, "f4")


@pytest.mark.parametrize(
    ("given", "wanted", "options", "message"),
    [
        ({"G": zeros(7, 6, 6)}, {}, {}, "given has 'G'; it may have 'gram'"),
        ({"gram": zeros(7, 6, 5)}, {}, {}, r"given\['gram'\] has shape \[7, 6, 5\]"),
        ({"left": zeros(7, 6)}, {}, {}, "both 'left' and 'right'"),
        ({"left": zeros(7, 2, 6), "right": zeros(7, 6)}, {}, {}, r"given\['right'\] has shape"),
        ({"left": zeros(7, 6), "right": zeros(7, 6)}, {}, {"packed": True}, "not go with packed"),
        ({"left": zeros(7, 6), "right": zeros(7, 6), "gram": zeros(7, 6, 6)}, {}, {}, "the place"),
        ({"b": zeros(7, 6)}, {}, {"form": "inner"}, "the outer form only"),
        ({"b": zeros(7, 6)}, {}, {"response": zeros(20, 2)}, r"given\['b'\] has shape"),
        ({"mean": zeros(7, 6)}, {}, {}, "needs the mean as the centre"),
        ({}, {"source": zeros(20, 5)}, {"dim": 5}, r"wanted\['source'\] has shape"),
        ({}, {"source": np.zeros((20, 6))}, {}, "and hold f32"),
        ({}, {"source": zeros(6, 20).T}, {}, "must be contiguous"),
        ({}, {"source": np.broadcast_to(zeros(20, 6), (20, 6))}, {}, "read-only"),
        ({}, {"response": zeros(20)}, {}, "needs a response"),
        ({}, {"rhs": zeros(7, 9)}, {"response": zeros(20)}, "not go with a response"),
        ({}, {"centers": zeros(7, 6)}, {"center": "mean"}, "needs given centres"),
        ({}, {"trace": zeros(7)}, {}, "needs that of t"),
    ],
)
def test_refusals(given, wanted, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        backward(SOURCE, INDICES, given=given, wanted=wanted, **options)
