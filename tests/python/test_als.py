"""gsyrk.ALS: training, on the CPU and on a GPU."""

import functools
import re
import signal
import threading

import gsyrk
import numpy as np
import pytest
from ratings import LOSSES, list_figures, loss_of, low_rank, scores_of, split
from scipy import sparse

RATINGS = low_rank()
SOLVERS = [{"solver": "exact"}, {"solver": "auto"}, {"solver": "block", "block": 8}]


@pytest.fixture(scope="module")
def on_gpu():
    make = functools.partial(gsyrk.ALS, device="cuda")
    try:
        make(1, epochs=1).fit(RATINGS)
    except RuntimeError as error:
        if not re.search("no CUDA back end|find a GPU|driver", str(error)):
            raise
        pytest.skip(str(error))
    return make


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def als(request):
    return gsyrk.ALS if request.param == "cpu" else request.getfixturevalue("on_gpu")


def same_bits(a, b):
    names = "users", "items", "user_bias", "item_bias", "mean"
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in names)


@pytest.mark.parametrize("solver", SOLVERS, ids=lambda given: given["solver"])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_loss_is_that_of_its_formula_and_never_rises(als, loss, solver):
    ridge = {"implicit": 5, "ials": 0.01, "explicit": 0.05}[loss]
    model = als(21, loss=loss, ridge=ridge, epochs=40, **solver).fit(RATINGS)
    losses = np.array(model.history["loss"])
    assert len(losses) == model.epoch == 40
    assert losses[-1] == pytest.approx(loss_of(model, RATINGS), rel=2e-6)
    assert np.all(np.diff(losses) <= 1e-6 * losses[1:])
    assert losses[-1] < 0.95 * losses[0]
    assert not model.users[5::50].any() and not model.items[7::50].any()


@pytest.mark.parametrize("loss", LOSSES)
def test_acceleration_saves_epochs(als, loss):
    ridge = {"implicit": 3, "ials": 0.003, "explicit": 0.05}[loss]
    plain = als(16, loss=loss, ridge=ridge, solver="exact", epochs=15).fit(RATINGS)
    model = als(16, loss=loss, ridge=ridge, epochs=11).fit(RATINGS)
    assert model.history["loss"][-1] < plain.history["loss"][-1]


def test_factors_that_the_ridge_removes_reach_0_and_the_caller_keeps_subnormal_numbers():
    model = gsyrk.ALS(40, loss="explicit", ridge=50, epochs=8, threads=1).fit(RATINGS)
    assert not model.items.any()
    assert np.float32(2.0**-126) / np.float32(4) * np.float32(4) == 2.0**-126


@pytest.mark.parametrize("dim", [32, 21])
def test_a_block_with_too_few_ratings_and_no_ridge_fails(dim):
    with pytest.raises(ArithmeticError, match="not positive definite"):
        gsyrk.ALS(dim, loss="explicit", ridge=0, block=16).fit(RATINGS)


def test_rotation_keeps_the_scores_and_orders_the_columns():
    before, after = (gsyrk.ALS(16, ridge=3, block=4, epochs=n).fit(RATINGS) for n in (8, 9))
    assert abs(scores_of(after) - scores_of(before)).max() < 0.2
    gram = after.items.T @ after.items
    assert np.all(np.diff(np.diag(gram)[:4]) < 0)
    assert abs(gram - np.diag(np.diag(gram))).max() < 0.02 * gram[0, 0]


def test_an_epoch_that_momentum_would_raise_is_done_without(als):
    """A rank of 1 converges at once, so that the first momentum overshoots."""
    ratings = sparse.csr_matrix(np.ones((30, 20), np.float32))
    for seed in range(5):
        losses = np.array(als(4, ridge=8, seed=seed, epochs=25).fit(ratings).history["loss"])
        assert np.all(np.diff(losses) <= 1e-6 * losses[1:])


@pytest.mark.parametrize("alpha", [1, 2.5])
def test_exact_gives_the_factors_of_the_implicit_package(als, alpha):
    peer = pytest.importorskip("implicit.cpu.als")
    threadpoolctl = pytest.importorskip("threadpoolctl")
    ratings = RATINGS.copy()
    ratings.data[::5] *= -1
    random = np.random.default_rng(0)
    start = [0.1 * random.random((rows, 24), np.float32) for rows in ratings.shape]
    with threadpoolctl.threadpool_limits(1, "blas"):
        theirs = peer.AlternatingLeastSquares(
            24, 3, alpha, np.float64, use_cg=False, iterations=5, num_threads=1
        )
        theirs.user_factors, theirs.item_factors = map(np.float64, start)
        theirs.fit(ratings, show_progress=False)
    ours = als(24, ridge=3, alpha=alpha, solver="exact", epochs=5).fit(ratings, init=start)
    for got, wanted in (ours.users, theirs.user_factors), (ours.items, theirs.item_factors):
        assert abs(got - wanted).max() < 1e-4 * abs(wanted).max()


@pytest.mark.parametrize("loss", LOSSES)
def test_the_bits_follow_from_the_seed_alone(als, loss):
    fit = functools.partial(als, 70, loss=loss, block=32, epochs=4, holdout=0.1)
    one, three = fit(threads=1).fit(RATINGS), fit(threads=3).fit(RATINGS)
    assert same_bits(one, three)
    assert one.history | {"seconds": 0} == three.history | {"seconds": 0}
    assert not same_bits(one, fit(seed=1).fit(RATINGS))


def test_more_factors_than_a_solve_takes(als):
    ratings = RATINGS[:40, :30]
    model = als(1030, ridge=2, epochs=3).fit(ratings)
    assert model.history["loss"][-1] == pytest.approx(loss_of(model, ratings), rel=1e-5)
    assert model.history["loss"][2] < model.history["loss"][1] < model.history["loss"][0]
    new = model.fold_in(ratings[:1])
    c, y = np.maximum(ratings[0].toarray()[0], 1), np.float64(model.items)
    wanted = np.linalg.solve((y.T * c) @ y + 2 * np.eye(1030), (ratings[0] @ y)[0])
    assert abs(new[0] - wanted).max() < 1e-3 * abs(wanted).max()


def test_held_out_figures_are_those_of_the_split(als):
    train, test = split(RATINGS, 0.25)
    assert test.nnz == pytest.approx(0.25 * RATINGS.nnz, rel=0.06)
    for loss in LOSSES:
        model = als(12, loss=loss, holdout=0.25, epochs=3).fit(RATINGS)
        assert same_bits(model, als(12, loss=loss, epochs=3).fit(train))
        if loss == "explicit":
            errors = scores_of(model)[test.nonzero()] - test.data
            wanted = {"rmse": np.sqrt(np.mean(errors**2))}
        else:
            wanted = list_figures(model.recommend(exclude=train)[0], train, test)
        assert {name: model.history[name][-1] for name in wanted} == pytest.approx(wanted, rel=1e-5)
        assert model.evaluate(test, exclude=train) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("loss", ["implicit", "explicit"])
def test_patience_keeps_the_best_epoch(als, loss):
    fit = functools.partial(als, 30, loss=loss, ridge=0.02, holdout=0.3)
    model = fit(patience=3, epochs=300).fit(RATINGS)
    figures = model.history["recall"] if loss == "implicit" else -np.array(model.history["rmse"])
    assert model.epoch == np.argmax(figures) + 1 == len(figures) - 3
    assert same_bits(model, fit(epochs=model.epoch).fit(RATINGS))


def test_a_start_goes_on_where_the_other_model_ended(als):
    fit = functools.partial(als, 10, loss="explicit", solver="exact")
    begun = fit(epochs=2).fit(RATINGS)
    assert same_bits(fit(epochs=3).fit(RATINGS, init=begun), fit(epochs=5).fit(RATINGS))
    smaller = fit(epochs=1).fit(RATINGS[:100, :50])
    assert fit(epochs=1).fit(RATINGS, init=smaller).items[50:].any()
    with pytest.raises(ValueError, match="init has 300 users, but the ratings have 100"):
        fit().fit(RATINGS[:100], init=begun)
    with pytest.raises(ValueError, match="init has dim 10, and not 11"):
        als(11).fit(RATINGS, init=begun)


def test_a_callback_sees_each_epoch_and_may_stop(als):
    seen = []
    model = als(8).fit(RATINGS, callback=lambda epoch, figures: seen.append(figures) or epoch == 3)
    assert [figures["loss"] for figures in seen] == model.history["loss"]
    assert same_bits(model, als(8, epochs=3).fit(RATINGS))


def test_ctrl_c_keeps_the_last_complete_epoch(als):
    main = threading.main_thread().ident

    def interrupt_soon(epoch, figures):
        if epoch == 2:
            threading.Timer(0.02, signal.pthread_kill, (main, signal.SIGINT)).start()

    model = als(40, block=8, epochs=10**9)
    with pytest.raises(KeyboardInterrupt):
        model.fit(RATINGS, callback=interrupt_soon)
    assert same_bits(model, als(40, block=8, epochs=model.epoch).fit(RATINGS))


def test_a_failed_solve_names_its_row_and_a_remedy(als):
    model = als(16, loss="explicit", ridge=0, solver="exact")
    first = np.flatnonzero((RATINGS.getnnz(axis=1) < 16) & (RATINGS.getnnz(axis=1) > 0))[0]
    with pytest.raises(
        ArithmeticError, match=rf"epoch 1, the system of user {first} .* Raise the ridge"
    ):
        model.fit(RATINGS)
    assert not hasattr(model, "users")


def test_a_failed_solve_keeps_the_last_good_epoch():
    """The CPU reads the users' ratings in place, so the test can spoil one between two epochs."""
    ratings, model = RATINGS.copy(), gsyrk.ALS(8)

    def spoil(epoch, figures):
        if epoch == 3:
            ratings.data[ratings.indptr[9]] = np.nan

    with pytest.raises(ArithmeticError, match="epoch 4, the system of user 9 "):
        model.fit(ratings, callback=spoil)
    assert same_bits(model, gsyrk.ALS(8, epochs=3).fit(RATINGS))


@pytest.mark.parametrize("loss", LOSSES)
def test_lists_are_those_of_a_sort(als, loss):
    model = als(13, loss=loss, epochs=2).fit(RATINGS)
    wanted = np.where(RATINGS.toarray() != 0, -np.inf, scores_of(model))
    items, scores = model.recommend(top=190, exclude=RATINGS)
    assert items.dtype == np.int64 and scores.dtype == np.float32
    np.testing.assert_allclose(scores, -np.sort(-wanted)[:, :190], atol=1e-5)
    assert np.array_equal(items < 0, np.isinf(scores))
    listed = np.take_along_axis(wanted, items, 1)
    np.testing.assert_allclose(listed[items >= 0], scores[items >= 0], atol=1e-5)

    for users in [9, 2, 9], np.arange(299, 10, -1):
        for exclude in RATINGS, RATINGS.tocoo(), RATINGS[users]:
            some = model.recommend(users, 190, exclude=exclude)
            np.testing.assert_allclose(some[1], scores[users], atol=1e-5)
    assert model.recommend(9)[0].shape == (10,)
    assert model.recommend([], exclude=RATINGS)[0].shape == (0, 10)


@pytest.mark.parametrize("loss", LOSSES)
def test_folding_in_minimises_the_loss(als, loss):
    model = als(9, loss=loss, epochs=3).fit(RATINGS[20:])
    options, y, new = model.options, np.float64(model.items), RATINGS[:20]
    factors, biases = model.fold_in(new, biases=True)
    assert np.array_equal(factors, model.fold_in(new)) and not factors[5].any()
    for row in 0, 1, 19:
        rated, r, n = y[new[row].indices], new[row].data, new[row].nnz
        if loss == "explicit":
            rated = np.c_[rated, np.ones(n)]
            matrix = rated.T @ rated + np.diag([options["ridge"] * n] * 9 + [options["bias-ridge"]])
            rhs = rated.T @ (r - model.mean - model.item_bias[new[row].indices])
        elif loss == "ials":
            ridge = options["ridge"] * (n + options["alpha"] * len(y))
            matrix = rated.T @ rated + options["alpha"] * y.T @ y + ridge * np.eye(9)
            rhs = rated.sum(0)
        else:
            c = options["alpha"] * r
            matrix, rhs = (
                (rated.T * (c - 1)) @ rated + y.T @ y + options["ridge"] * np.eye(9),
                c @ rated,
            )
        wanted = np.linalg.solve(matrix, rhs)
        got = factors[row] if biases is None else np.append(factors[row], biases[row])
        assert abs(got - wanted).max() < 2e-4 * abs(wanted).max()

    items, scores = model.recommend(new)
    assert not new.toarray()[np.arange(20)[:, None], items].any()
    wanted = np.einsum("ud,utd->ut", factors, y[items])
    if biases is not None:
        wanted += model.mean + biases[:, None] + model.item_bias[items]
    np.testing.assert_allclose(scores, wanted, atol=1e-5)


@pytest.mark.parametrize("loss", ["implicit", "explicit"])
def test_cold_users_may_get_the_most_popular_items(als, loss):
    """Every 50th user from 5 on has no ratings. Of those, user 55 excludes all but four items."""
    ratings = RATINGS.toarray()
    ratings[:100, 0] *= -1
    model = als(8, loss=loss, epochs=2).fit(sparse.csr_matrix(ratings))
    popularity = (ratings > 0 if loss == "implicit" else ratings != 0).mean(0)
    assert np.array_equal(model.popularity, popularity)
    cold = ~ratings.any(1)
    ratings[55, 4:] = 1
    seen = sparse.csr_matrix(ratings)
    items, scores = model.recommend(exclude=seen, cold_start="popular")
    assert np.array_equal(items[~cold], model.recommend(exclude=seen)[0][~cold])
    wanted = np.float32(np.where(ratings[cold] != 0, -np.inf, popularity))
    best = np.argsort(-wanted, kind="stable")[:, :10]
    assert np.array_equal(scores[cold], np.take_along_axis(wanted, best, 1))
    assert np.array_equal(items[cold], np.where(scores[cold] < 0, -1, best))
    assert np.array_equal(model.recommend(5, cold_start="popular")[0], items[5])
    assert np.array_equal(model.recommend(RATINGS[4:6], cold_start="popular")[0][1], items[5])
    with pytest.raises(ValueError, match="cold_start is 'best'"):
        model.recommend(cold_start="best")


def test_evaluate_leaves_out_what_was_trained_on_and_dislikes(als):
    train, test = split(RATINGS)
    test.data[::4] *= -1
    model = als(8, epochs=3).fit(train)
    wanted = list_figures(model.recommend(top=7, exclude=train)[0], train, test)
    assert model.evaluate(test, top=7) == pytest.approx(wanted)


@pytest.mark.gpu
@pytest.mark.parametrize("loss", LOSSES)
def test_a_gpu_agrees_with_the_cpu(on_gpu, loss):
    ratings = low_rank(2000, 800)
    # Devices differ in when they rotate, so blocks agree for one epoch only.
    for given in {"dim": 64, "block": 64, "epochs": 4}, {"dim": 160, "block": 64, "epochs": 1}:
        wanted = gsyrk.ALS(loss=loss, **given).fit(ratings).history["loss"]
        got = on_gpu(loss=loss, **given).fit(ratings).history["loss"]
        assert got == pytest.approx(wanted, rel=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("loss", LOSSES)
def test_streamed_ratings_give_the_same_bits(on_gpu, loss):
    ratings = low_rank(2000, 800)
    assert 16 * 0.9 * ratings.nnz > 2 << 20  # the bytes that they take, and the most that is left
    for block in 40, 16:
        fit = functools.partial(on_gpu, 40, block=block, loss=loss, epochs=3, holdout=0.1)
        with pytest.raises(MemoryError, match=r"must fit each GPU.* need (\d+) MiB") as refusal:
            fit(memory=1).fit(ratings)
        needed = int(re.search(r"need (\d+) MiB", str(refusal.value))[1])
        resident, streamed = fit().fit(ratings), fit(memory=(needed + 1) << 20).fit(ratings)
        assert same_bits(resident, streamed)
        assert resident.history | {"seconds": 0} == streamed.history | {"seconds": 0}
