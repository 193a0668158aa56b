"""A trained model, and its file, which docs/output-format.md describes."""

import json
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .ids import Ids, id_array
from .settings import Settings

Floats = NDArray[np.float32]
FORMAT_VERSION = 2
FACTORS, BIASES, IDS = ("users", "items"), ("user_bias", "item_bias"), ("user_ids", "item_ids")
FIGURES = ("loss", "recall", "ndcg", "rmse")


@dataclass
class Model:
    """Each list has the users' array and then the items'."""

    settings: Settings  # with the defaults filled in, unless the factors are from another tool
    factors: list[Floats]
    biases: list[Floats | None]
    mean: float = 0
    ids: tuple[Ids | None, Ids | None] = (None, None)
    epoch: int = 0
    history: dict[str, list[float]] = field(default_factory=dict)
    popularity: NDArray[np.float64] | None = None

    def freeze(self) -> "Model":
        """A device keeps its own copy of the items, which a change here would not reach."""
        for array in (*self.factors, *self.biases, self.popularity):
            if array is not None:
                array.flags.writeable = False
        return self


def _h5py() -> ModuleType:
    try:
        import h5py
    except ImportError:
        raise ImportError("a model file needs h5py: pip install h5py") from None
    module: ModuleType = h5py
    return module


def _write(model: Model, file: Any) -> None:
    options = json.dumps(model.settings.options())
    file.attrs.update(format_version=FORMAT_VERSION, gsyrk_version=_native.VERSION, command="als")
    file.attrs.update(options=options, epoch=model.epoch)
    for side in range(2):
        file[FACTORS[side]] = model.factors[side]
        if model.biases[side] is not None:
            file[BIASES[side]] = model.biases[side]
        if ids := model.ids[side]:
            dtype = _h5py().string_dtype() if ids.are_text else None
            file.create_dataset(IDS[side], data=ids.values, dtype=dtype)
    if model.settings.has_biases:
        file["mean"] = model.mean
    if model.popularity is not None:
        file["popularity"] = model.popularity
    for name in FIGURES:
        if name in model.history:
            file[name] = np.array(model.history[name], np.float64)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """A file that is there stays whole until the new one is on the disk."""
    path = Path(path).resolve()
    new = path.with_name(f"{path.name}.{secrets.token_hex(4)}.new")
    try:
        with new.open("x+b") as stream:
            with _h5py().File(stream, "w", libver=("v110", "v110")) as file:
                _write(model, file)
            stream.flush()
            os.fsync(stream.fileno())
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def _dataset(file: Any, name: str, shape: tuple[int | None, ...]) -> Any:
    found = getattr(file.get(name), "shape", None)
    if found is None:
        raise ValueError(f"it has no dataset /{name}")
    if len(found) != len(shape) or any(
        s not in (None, f) for s, f in zip(shape, found, strict=True)
    ):
        raise ValueError(f"/{name} has shape {list(found)}, which does not suit the factors")
    return file[name]


def _floats(file: Any, name: str, shape: tuple[int | None, ...], dtype: Any = np.float32) -> Any:
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(_dataset(file, name, shape)[()], dtype)
    if not np.isfinite(values).all():
        raise ValueError(f"/{name} holds NaN or Inf")
    return values


def _read(file: Any) -> Model:
    version = int(file.attrs.get("format_version", FORMAT_VERSION))
    if version > FORMAT_VERSION:
        raise ValueError(f"it has format {version}, and needs a later gsyrk than {_native.VERSION}")
    users = _floats(file, FACTORS[0], (None, None))
    factors = [users, _floats(file, FACTORS[1], (None, users.shape[1]))]
    if 0 in (len(users), len(factors[1])):
        raise ValueError("it has no users, or no items")
    options = json.loads(file.attrs.get("options", "{}")) | {"dim": users.shape[1]}
    if BIASES[0] in file:
        options["loss"] = "explicit"
    model = Model(Settings.of_options(options), factors, [None, None])
    if model.settings.has_biases:
        model.biases = [_floats(file, BIASES[side], (len(factors[side]),)) for side in range(2)]
        model.mean = float(_dataset(file, "mean", ())[()]) if "mean" in file else 0
    user_ids, item_ids = (
        Ids(id_array(name, _dataset(file, name, (len(rows),))[()])) if name in file else None
        for name, rows in zip(IDS, factors, strict=True)
    )
    model.ids = user_ids, item_ids
    if "popularity" in file:
        model.popularity = _floats(file, "popularity", (len(factors[1]),), np.float64)
    model.history = {name: file[name][()].tolist() for name in FIGURES if name in file}
    model.epoch = int(file.attrs.get("epoch", 0))
    return model.freeze()


def load(path: str | os.PathLike[str]) -> Model:
    with _h5py().File(path, "r") as file:
        try:
            return _read(file)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path} is no model that can be used: {error}") from None
