"""An argument that is an array."""

from typing import Any

from ._places import place_of
from ._types import type_of


class Array:
    """The caller's values, still in their own type, layout and place."""

    __slots__ = ("data", "name", "place", "shape", "type")

    def __init__(self, name: str, value: Any) -> None:
        try:
            self.place = place_of(value)
            self.data = self.place.unwrap(value)
        except (TypeError, ValueError) as error:
            raise named(name, error) from None
        element = type_of(self.data.dtype)
        if element is None:
            held = f"a {type(value).__name__} of {self.data.dtype}"
            raise TypeError(f"{name} must be an array of real numbers, not {held}")
        self.name, self.type = name, element
        self.shape: tuple[int, ...] = self.data.shape

    def refusal(self, rule: str) -> ValueError:
        return ValueError(f"{self.name} has shape {list(self.shape)}, but {rule}")

    def require_shape(self, shape: tuple[int, ...], rule: str) -> "Array":
        if self.shape != shape:
            raise self.refusal(f"{rule}: {list(shape)}")
        return self

    def broadcast(self, shape: tuple[int, ...], element: str) -> "Array":
        """A copy on its own device, since reading values from a GPU would mean waiting."""
        return Array(self.name, self.place.convert(self.data, element, shape))

    def trimmed(self, columns: int) -> "Array":
        """As Place.trimmed."""
        if not self.place.has_values or columns == self.shape[-1]:
            return self
        return Array(self.name, self.place.trimmed(self.data, columns))


def named(name: str, error: Exception) -> Exception:
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}")
