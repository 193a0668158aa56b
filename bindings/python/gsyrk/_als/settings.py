"""What a model is trained with, and where."""

import math
import re
from dataclasses import dataclass, fields
from typing import Any

from .. import _contexts, _native
from .._options import choice, number, whole

LOSSES = {"implicit": 0, "ials": 1, "explicit": 2}
SOLVERS = {"auto": 0, "exact": 1, "block": 2}
MOST = 2**63 - 1


@dataclass(frozen=True)
class Settings:
    """The options of `gsyrk als`. None stands for the default, or for what does not apply."""

    dim: int
    loss: str = "implicit"
    ridge: float | None = None
    alpha: float | None = None
    bias_ridge: float | None = None
    solver: str = "auto"
    block: int | None = None
    holdout: float = 0
    patience: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _native.check_settings(self.native())
        unused = "alpha" if self.has_biases else "bias_ridge"
        if getattr(self, unused) is not None:
            raise ValueError(f"{unused} does not go with the loss {self.loss}")

    @property
    def has_biases(self) -> bool:
        return self.loss == "explicit"

    def native(self) -> tuple[int, int, int, int, float, float, float, float, int, int]:
        alpha, ridge, bias_ridge = (
            math.nan if getattr(self, name) is None else number(name, getattr(self, name))
            for name in ("alpha", "ridge", "bias_ridge")
        )
        return (
            choice("loss", self.loss, LOSSES),
            choice("solver", self.solver, SOLVERS),
            whole("dim", self.dim, -MOST, MOST),
            0 if self.block is None else whole("block", self.block, 1, _native.MAX_SOLVE_SIDE),
            alpha,
            ridge,
            bias_ridge,
            number("holdout", self.holdout),
            0 if self.patience is None else whole("patience", self.patience, 1, MOST),
            whole("seed", self.seed, 0, MOST),
        )

    def options(self) -> dict[str, Any]:
        """As a model file records them. The block belongs to a device, and is left out."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name.replace("_", "-"): value.item() if hasattr(value, "item") else value
            for name, value in given.items()
            if value is not None and name != "block"
        }

    @classmethod
    def of_options(cls, options: dict[str, Any]) -> "Settings":
        given = {field.name: options.get(field.name.replace("_", "-")) for field in fields(cls)}
        given["alpha" if given["loss"] == "explicit" else "bias_ridge"] = None
        given["patience"] = given["patience"] or None
        return cls(**{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True)
class Device:
    name: str
    threads: int

    def __post_init__(self) -> None:
        whole("threads", self.threads, 0, 4096)
        if not re.fullmatch(r"cpu|cuda(:\d{1,4})?", self.name):
            raise ValueError(f"device is {self.name!r}; it must be 'cpu', 'cuda' or 'cuda:N'")

    @property
    def is_gpu(self) -> bool:
        return self.name != "cpu"

    def native(self) -> tuple[bool, int, int]:
        ordinal = int(self.name.partition(":")[2] or 0)
        return self.is_gpu, ordinal, _contexts.usable_threads(self.threads)
