"""The problem of a forward call, for the further calls that its gradients need."""

from typing import Any

from .engine import Arguments, Engine

_LISTS = ("source", "indices", "offsets", "form", "weights", "dim", "index_base", "pad", "threads")
TERMS = ("center", "divide", "base", "ridge_trace")  # with the lists and the ridge, they make G


class Problem:
    """Its batches have one axis, and in the inner form its lists have one length."""

    def __init__(self, engine: Engine, arguments: Arguments, real: str) -> None:
        self.engine, self.xp, self.arguments, self.real = engine, engine.xp, arguments, real
        self.inner = arguments.get("form") == "inner"

    def lists_with(self, *names: str) -> Arguments:
        """The arguments that give the lists, and these others."""
        some = {name: self.arguments[name] for name in _LISTS + names if name in self.arguments}
        return some | {"out_type": self.real}

    def unpadded(self, array: Any) -> Any:
        """An array of [L, s, ...], with zeros in the places of the inner form's padding."""
        if not self.inner:
            return array
        pad, indices = self.arguments.get("pad"), self.engine.cast(self.arguments["indices"], "i64")
        present = indices != (-1 if pad is None else pad)
        return self.xp.where(present if array.ndim == 2 else present[..., None], array, 0)

    def run(self, operation: str, **options: Any) -> Any:
        """Another call with the same G."""
        return self.engine.run(operation, **self.lists_with(*TERMS, "ridge", "kernel"), **options)

    def gemm(self, a: Any, b: Any, **options: Any) -> Any:
        return self.engine.run("gemm", a=a, b=b, threads=self.arguments.get("threads"), **options)
