"""The class gsyrk.ALS."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._array import Array
from .._options import choice, flag, whole
from .cold_start import cold_rows, popular_lists
from .ids import Ids, Numbers
from .model import Floats, Model, load, save
from .ratings import Ratings, address, is_sparse, of_sparse, slices
from .reader import Reader
from .server import Server
from .settings import LOSSES, MOST, Device, Settings
from .tables import Column, Columns, is_table, of_table
from .training import Training

Path = str | os.PathLike[str]
Callback = Callable[[int, dict[str, float]], object]


class ALS:
    """A recommender that is trained by alternating least squares.

    The arguments are the options of `gsyrk als`, and give the same model on the same device.

    Args:
        dim: The factors of each user and item, up to 4,096.
        loss: "implicit", "ials" or "explicit".
        ridge, alpha, bias_ridge: The loss's weights. By default they follow from the ratings.
        epochs: How many times the users and then the items are solved for.
        solver: "exact" is plain ALS. "block" solves for `block` factors at a time, and "auto" for
            all or some, whichever is faster. Those two also accelerate from epoch to epoch.
        holdout: The share of the ratings that is held out, to judge each epoch by.
        patience: Stop after so many epochs with no gain in that figure, and keep the best.
        seed: Of the start and of the holdout.
        device: "cpu", "cuda" or "cuda:N", wherever the ratings are.
        threads: On the host; 0 is OpenMP's default.
        memory: The bytes of a GPU to train in; 0 is all that are free. Ratings that do not fit
            are streamed from the host.

    After `fit` or `load`, the results are read-only NumPy arrays on the host.
    """

    def __init__(
        self,
        dim: int = 64,
        *,
        loss: str = "implicit",
        ridge: float | None = None,
        alpha: float | None = None,
        bias_ridge: float | None = None,
        epochs: int = 15,
        solver: str = "auto",
        block: int | None = None,
        holdout: float = 0,
        patience: int | None = None,
        seed: int = 0,
        device: Any = "cpu",
        threads: int = 0,
        memory: int = 0,
    ) -> None:
        self._settings = Settings(
            dim, loss, ridge, alpha, bias_ridge, solver, block, holdout, patience, seed
        )
        self._epochs = whole("epochs", epochs, 1, MOST)
        self._device, self._memory = Device(str(device), threads), whole("memory", memory, 0, MOST)
        self._columns = Columns()
        self._trained: Model | None = None
        self._trained_on: Ratings | None = None
        self._server: Server | None = None

    def __repr__(self) -> str:
        options = (f"{name.replace('-', '_')}={value!r}" for name, value in self.options.items())
        return f"ALS({', '.join(options)}, device={self._device.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_server": None, "_trained_on": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._trained:
            self._trained.freeze()

    @property
    def _model(self) -> Model:
        if self._trained is None:
            raise AttributeError("the model is not trained; call fit, or ALS.load")
        return self._trained

    @property
    def options(self) -> dict[str, Any]:
        """The settings by the program's names. After training, the defaults are filled in."""
        return (self._trained.settings if self._trained else self._settings).options()

    @property
    def users(self) -> Floats:
        """The users' factors, [U, D]."""
        return self._model.factors[0]

    @property
    def items(self) -> Floats:
        """The items' factors, [I, D]."""
        return self._model.factors[1]

    @property
    def user_bias(self) -> Floats | None:
        """[U], for the explicit loss."""
        return self._model.biases[0]

    @property
    def item_bias(self) -> Floats | None:
        """[I], for the explicit loss."""
        return self._model.biases[1]

    @property
    def mean(self) -> float:
        """What is added to every score: the mean rating for the explicit loss, and else 0."""
        return self._model.mean

    @property
    def popularity(self) -> NDArray[np.float64] | None:
        """[I], the share of the users who have rated each item; None if a file lacks it."""
        return self._model.popularity

    @property
    def user_ids(self) -> NDArray[Any] | None:
        """Each row's id, if the ratings had ids."""
        return ids.values if (ids := self._model.ids[0]) else None

    @property
    def item_ids(self) -> NDArray[Any] | None:
        """Each column's id, if the ratings had ids."""
        return ids.values if (ids := self._model.ids[1]) else None

    @property
    def epoch(self) -> int:
        """The epoch whose factors these are, from 1."""
        return self._model.epoch

    @property
    def history(self) -> dict[str, list[float]]:
        """Each epoch's "loss" and "seconds"; with a holdout, "recall" and "ndcg", or "rmse"."""
        return self._model.history

    def fit(
        self,
        ratings: Any,
        *,
        init: "ALS | Path | tuple[Any, Any] | None" = None,
        callback: Callback | None = None,
        user: Column = None,
        item: Column = None,
        rating: Column = None,
    ) -> "ALS":
        """Trains the model anew, and returns it.

        After Ctrl-C, or the ArithmeticError of a failed solve, it has the last complete epoch.

        Args:
            ratings: Users by items, as a sparse matrix of SciPy, CuPy or PyTorch; or a DataFrame
                with a row for each rating. Repeated pairs are summed.
            init: A model, its file, or the users' and the items' factors, to start from. Rows are
                matched by id where both have ids, and the others start at random.
            callback: Called with each epoch's number and figures. A true result stops training.
            user, item, rating: A DataFrame's columns, here and in later calls, by name or number.
                By default they are the first three; with two, every rating is 1.
        """
        columns, start = Columns(user, item, rating), _start_of(init)
        ids: tuple[Ids | None, Ids | None] = None, None
        if is_table(ratings):
            given, user_ids, item_ids, _ = of_table("ratings", ratings, columns)
            ids = user_ids, item_ids
        else:
            given = of_sparse("ratings", ratings)
        given.require_finite("ratings", ids)
        if given.repeats and self._settings.has_biases:
            summed = f"{given.repeats} repeated pairs were summed, so two 5s count as a 10"
            warnings.warn(f"ratings: {summed}", RuntimeWarning, stacklevel=2)
        with Training(self._settings, given, ids) as training:
            training.open(self._device, self._memory)
            if start:
                training.start_from(start)
            try:
                while training.epochs < self._epochs and not training.is_out_of_patience:
                    figures = training.epoch()
                    if callback and callback(training.epochs, figures):
                        break
            finally:
                if trained := training.model():
                    self._trained, self._trained_on = trained, given
                    self._columns, self._server = columns, None
        return self

    def recommend(
        self,
        users: Any = None,
        top: int = 10,
        *,
        exclude: Any = None,
        ids: bool | None = None,
        cold_start: str | None = None,
    ) -> tuple[NDArray[Any], Floats]:
        """Each user's best items and their scores, both [users, top], or [top] for one user.

        The best comes first, and the lower number in a tie. Where too few items remain, the rest
        are -1, or None among ids of text, with scores of -inf.

        Args:
            users: One user or several; all by default. Or the ratings of new users, as for
                `fold_in`, whose own items are then left out unless `exclude` is given.
            top: Up to 4,096.
            exclude: The items to leave out: a sparse matrix with a row for each of the model's
                users, or else for each of `users`; or a DataFrame.
            ids: Whether `users` and the returned items are ids, and not numbers from 0. By default
                they are if the model has ids, unless those are text and `users` are integers.
            cold_start: A user with no ratings has factors of 0, and so gets the items 0, 1, 2 and
                so on, or those with the largest biases. With "popular", such a user gets the most
                popular items instead, and their `popularity` as the scores.
        """
        model, top = self._model, whole("top", top, 1, _native.MAX_TOP)
        popular = bool(choice("cold_start", cold_start, {None: False, "popular": True}))
        if popular and model.popularity is None:
            raise ValueError("cold_start needs /popularity, which the model's file does not have")
        by_id = all(model.ids) if ids is None else flag("ids", ids)
        if by_id and not all(model.ids):
            raise ValueError("ids is True, but the model has none")
        if is_table(users) or is_sparse(users):
            new, new_ids = self._reader.new_users("users", users)
            excluded = new
            if exclude is not None:
                excluded = self._reader.ratings("exclude", exclude, new_ids, {new.rows})[0]
            items, scores = self._top(*self._serve().fold_in(new), excluded, top, popular)
        else:
            rows, by_id = self._reader.rows_of(users, by_id, ids is None)
            items, scores = self._top_of(rows, self._reader.exclusions(exclude, rows), top, popular)
        return model.ids[1].at(items) if by_id and model.ids[1] else items, scores

    def fold_in(self, ratings: Any, *, biases: bool = False) -> Any:
        """The factors, [rows, D], that suit some new users best, given the model's items.

        Args:
            ratings: A sparse matrix with a row for each new user. Or a DataFrame, whose users come
                in the order of their ids, and whose unknown items are ignored.
            biases: Return the users' biases too, which are None unless the loss is explicit.
        """
        found = self._serve().fold_in(self._reader.new_users("ratings", ratings)[0])
        return found if flag("biases", biases) else found[0]

    def evaluate(self, test: Any, top: int = 10, *, exclude: Any = None) -> dict[str, float]:
        """The figures on other ratings of the model's users: "recall" and "ndcg", or "rmse".

        Recall is hits over the smaller of `top` and the user's count, averaged over the users who
        have any, and who had ratings to train on. Under the implicit loss, ratings of 0 or less do
        not count.

        Args:
            test: A sparse matrix of the model's shape, or a DataFrame.
            exclude: What the lists leave out; by default the ratings that `fit` was given.
        """
        model, top = self._model, whole("top", top, 1, _native.MAX_TOP)
        wanted, unknown = self._reader.ratings("test", test, model.ids[0], {len(self.users)})
        wanted.require_finite("test", model.ids)
        if unknown:
            left_out = f"test: {unknown} ratings of users or items that the model lacks are ignored"
            warnings.warn(left_out, RuntimeWarning, stacklevel=2)
        if not len(wanted.indices):
            raise ValueError("test has no ratings")
        if model.settings.has_biases:
            return {"rmse": _rmse(model, wanted)}
        seen = self._trained_on if exclude is None else self._reader.exclusions(exclude, None)
        if seen is None:
            advice = "the lists may hold what the model was trained on; give that as exclude"
            warnings.warn(advice, RuntimeWarning, stacklevel=2)
        known = self.users.any(axis=1)
        if seen:  # the ridge may take all the factors of a user with few ratings
            known |= np.diff(seen.offsets) > 0
        rows = np.flatnonzero((np.diff(wanted.offsets) > 0) & known)
        excluded = seen.take(rows) if seen else None
        items, wanted = self._top_of(rows, excluded, top)[0], wanted.take(rows)
        recall, ndcg = _native.judge(
            wanted.native(), LOSSES[model.settings.loss], address(items), top
        )
        return {"recall": recall, "ndcg": ndcg}

    def save(self, path: Path) -> None:
        """Writes the program's model file, in place of any that is there. It needs h5py."""
        save(self._model, path)

    @classmethod
    def load(cls, path: Path, *, device: Any = "cpu", threads: int = 0) -> "ALS":
        """Reads a file of `save` or `gsyrk als`, or any with the datasets /users and /items."""
        loaded = cls(device=device, threads=threads)
        loaded._trained = load(path)
        loaded._settings = loaded._trained.settings
        return loaded

    @property
    def _reader(self) -> Reader:
        return Reader(len(self.users), len(self.items), self._model.ids, self._columns)

    def _serve(self) -> Server:
        server = self._server
        if server is None or server.process != os.getpid():
            server = self._server = Server(self._model, self._device)
        return server

    def _top(
        self,
        factors: Floats,
        biases: Floats | None,
        excluded: Ratings | None,
        top: int,
        popular: bool,
    ) -> tuple[Numbers, Floats]:
        items, scores = self._serve().top(factors, biases, excluded, top)
        if popular and self.popularity is not None and len(cold := cold_rows(factors, biases)):
            items[cold], scores[cold] = popular_lists(self.popularity, excluded, cold, top)
        return items, scores

    def _top_of(
        self, rows: Numbers | None, excluded: Ratings | None, top: int, popular: bool = False
    ) -> tuple[Numbers, Floats]:
        chosen = slice(None) if rows is None else rows.ravel()
        biases = None if self.user_bias is None else self.user_bias[chosen]
        items, scores = self._top(self.users[chosen], biases, excluded, top, popular)
        shape = (-1, top) if rows is None else (*rows.shape, top)
        return items.reshape(shape), scores.reshape(shape)


def _start_of(init: Any) -> Model | None:
    if init is None or isinstance(init, ALS):
        return init._model if init else None
    if isinstance(init, str | os.PathLike):
        return load(init)
    if not isinstance(init, tuple | list) or len(init) != 2:
        raise TypeError("init must be an ALS, a path, or the users' and the items' factors")
    arrays = [Array("init", array) for array in init]
    users, items = (np.asarray(array.place.to_numpy(array.data), np.float32) for array in arrays)
    if users.ndim != 2 or users.shape[1:] != items.shape[1:]:
        raise ValueError(f"init has shapes {users.shape} and {items.shape}, not [U, D] and [I, D]")
    if not (np.isfinite(users).all() and np.isfinite(items).all()):
        raise ValueError("init holds NaN or Inf")
    return Model(Settings(users.shape[1]), [users, items], [None, None])


def _rmse(model: Model, test: Ratings) -> float:
    rows, squares = test.row_of_each(), 0.0
    for part in slices(len(rows), (1 << 22) // model.settings.dim):
        pair: list[NDArray[Any]] = [rows[part], test.indices[part]]
        users, items = (factors[at] for factors, at in zip(model.factors, pair, strict=True))
        errors = (
            np.einsum("ij,ij->i", users, items, dtype=np.float64) + model.mean - test.values[part]
        )
        errors += sum(
            side[at] for side, at in zip(model.biases, pair, strict=True) if side is not None
        )
        squares += errors @ errors
    return float(np.sqrt(squares / len(rows)))
