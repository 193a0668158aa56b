"""dG from the gradients of eigh's results, where G = V Λ Vᵀ. Only its symmetric part counts."""

import math
from typing import Any

from .engine import Arrays, element_of, only
from .problem import Problem

_NO_POWER = 2  # in eigh's info, as in gsyrk.h
_ROUNDING = {"f32": 2.0**-18, "f64": 2.0**-47}  # as gs_pivot_floor


class Spectrum:
    """All of each G's eigenvalues and vectors. They are computed again unless they were kept."""

    def __init__(self, problem: Problem, results: Arrays, has_power: bool) -> None:
        self.problem, self.xp, self.gemm = problem, problem.xp, problem.gemm
        xp, kept = self.xp, results.get("vectors")
        is_whole = kept is not None and kept.shape[1] == kept.shape[2]
        if has_power:
            # The power is applied to one row of zeros, since only its flag is needed.
            self.exponent = float(problem.arguments["power"])
            zeros = xp.zeros_like(results["values"][:, None])
            self.values, vectors, self.info, _, self.count = problem.run(
                "eigh", vectors="all", power=self.exponent, apply=zeros, also="count"
            )
        elif is_whole and element_of(kept) == problem.real:
            self.values, vectors = results["values"], kept
        else:
            self.values, vectors, _ = problem.run("eigh", vectors="all")
        # The padding's own vectors are constants. They become 0, and so drop out of every sum.
        self.vectors, self.kept = problem.unpadded(vectors), kept

    def of_values(self, gradient: Any) -> Any:
        """V dΛ Vᵀ."""
        return self.gemm(self.vectors * gradient[:, None], self.vectors, trans_b=True)

    def of_vectors(self, gradient: Any) -> Any:
        """V C Uᵀ for the vectors U that were asked for, with C[j,k] = v_j·du_k / (λ_k − λ_j).

        U is the forward call's own, since a second decomposition might choose other signs.
        """
        xp, engine, (side, count) = self.xp, self.problem.engine, gradient.shape[1:]
        is_largest = str(self.problem.arguments.get("vectors")).startswith("largest")
        first = side - count if is_largest else 0
        own = self.problem.unpadded(engine.cast(self.kept, self.problem.real))
        along = self.gemm(self.vectors, gradient, trans_a=True)
        gaps = self.values[:, None, first : first + count] - self.values[:, :, None]
        # Repeated eigenvalues must do no harm unless the loss depends on their vectors.
        counts = (along != 0) & xp.any(own != 0, axis=1)[:, None]
        counts = counts & (engine.arange(side)[:, None] != engine.arange(count) + first)
        turns = xp.where(counts, along / gaps, 0)
        return self.gemm(self.gemm(self.vectors, turns), own, trans_b=True)

    def of_power(self, gradient: Any) -> Any:
        """V (K ∘ Vᵀ dP V) Vᵀ, by Daleckii and Krein. With `apply`, dP is Xᵀ times the gradient."""
        vectors, rows = self.vectors, self.problem.arguments.get("apply")
        left = vectors
        if rows is not None:
            left = self.gemm(self.problem.engine.cast(rows, self.problem.real), vectors)
        rotated = self.gemm(left, self.gemm(gradient, vectors), trans_a=True)
        scaled = self.gemm(vectors, rotated * self._divided_differences())
        return self._as_power(self.gemm(scaled, vectors, trans_b=True))

    def applied(self, rows: Any) -> Any:
        """The rows times the power."""
        scaled = self.gemm(rows, self.vectors) * (self._bases() ** self.exponent)[:, None]
        return self._as_power(self.gemm(scaled, self.vectors, trans_b=True))

    def _as_power(self, term: Any) -> Any:
        """0 for an empty batch and NaN for a flagged one, as the power is."""
        xp = self.xp
        return only(xp, self.count > 0, only(xp, (self.info & _NO_POWER) == 0, term, math.nan))

    def _bases(self) -> Any:
        """The eigenvalues as they are raised to the power. The padding's may be anything finite."""
        xp, values = self.xp, self.values
        if self.exponent != math.floor(self.exponent):
            floor = _ROUNDING[self.problem.real] * values[:, -1:] if self.exponent < 1 else 0
            values = xp.where(values <= floor, 0, values)
        return xp.where(xp.any(self.vectors != 0, axis=1), values, 1)

    def _divided_differences(self) -> Any:
        """K[j,k] = (λ_j^p − λ_k^p) / (λ_j − λ_k), or its limit where the two are equal."""
        xp, p, bases = self.xp, self.exponent, self._bases()
        powers, slopes = bases**p, bases ** (p - 1)
        if p < 1:
            # A root has no slope at 0. The lists' vectors have no part in G's null space, so any
            # finite number there gives them the right gradient.
            slopes = xp.where(bases == 0, 0, slopes)
        a, b = bases[:, :, None], bases[:, None]
        t = xp.log(a / b)
        # Where the differences would cancel, expm1 gives them.
        near = xp.where(t == 0, p, xp.expm1(p * t) / xp.expm1(t)) * slopes[:, None]
        far = (powers[:, :, None] - powers[:, None]) / (a - b)
        return xp.where(a == b, p * slopes[:, None], xp.where(xp.abs(t) < 0.5, near, far))
