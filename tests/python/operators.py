"""Calling gsyrk.torch in the tests. Importing this skips a module if PyTorch is absent or old."""

import pytest
from differentiable import CASES, problem, product

torch = pytest.importorskip("torch", minversion="2.11")

import gsyrk.torch  # noqa: E402


class Call:
    """One of the functions, as a function of its real tensors alone."""

    def __init__(self, tensors, operation, arguments, dtype=torch.float64):
        self.operation, self.arguments = operation, tensors.put_all(arguments)
        self.names = [name for name, value in self.arguments.items() if is_real(value)]
        self.inputs = [self.arguments[name].to(dtype).requires_grad_() for name in self.names]
        self.arguments.update(zip(self.names, self.inputs, strict=True))
        self.function = getattr(gsyrk.torch, operation)

    def __call__(self, *inputs):
        results = self.function(**{**self.arguments, **dict(zip(self.names, inputs, strict=True))})
        return tuple(r for r in as_tuple(results) if r is not None)

    def step(self, function=None):
        """The results, and then the gradients of a loss that uses them all."""
        results = (function or self)(*self.inputs)
        return [*results, *torch.autograd.grad(loss(results), self.inputs)]


def case(tensors, name, kind="padded", dtype=torch.float64):
    if name.startswith("gemm:"):
        return Call(tensors, "gemm", product(name.removeprefix("gemm:")), dtype)
    operation, options = CASES[name]
    return Call(tensors, operation, problem(kind, options), dtype)


def is_real(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def loss(results):
    """Weighs every value differently, and no matrix symmetrically."""
    total = 0
    for result in filter(is_real, results):
        weights = torch.arange(result.numel(), device=result.device).double().sin()
        total = total + (result.flatten() * weights).sum()
    return total


def assert_close(got, expected, tolerance=1e-11):
    """Relative to each tensor's largest value."""
    for one, other in zip(got, expected, strict=True):
        bound = tolerance * float(other.detach().abs().max()) if other.numel() else 0
        torch.testing.assert_close(one, other, rtol=0, atol=bound, check_dtype=tolerance < 1e-9)
