"""The types that JAX gives to arrays on a mesh, which it cannot infer for a custom call."""

from collections.abc import Iterable
from typing import Any

import jax


def varying_axes(arrays: Iterable[Any]) -> frozenset[Any]:
    """Inside shard_map, the axes of the mesh along which any of the arrays differs."""
    return frozenset().union(*(jax.typeof(array).mat.varying for array in arrays))


def varying(array: Any, axes: frozenset[Any]) -> Any:
    """The array, declared to differ along those axes too. Its gradient is summed along them."""
    missing = axes - varying_axes([array])
    return jax.lax.pcast(array, tuple(missing), to="varying") if missing else array


def replicated(array: Any) -> Any:
    """On a mesh with explicit axes, the whole array on every device. XLA does this on others."""
    if jax.sharding.get_abstract_mesh().empty or not any(jax.typeof(array).sharding.spec):
        return array
    return jax.sharding.reshard(array, jax.sharding.PartitionSpec())
