"""Which layouts the kernels take. Strides count values, and none is negative."""

from collections.abc import Callable

Shape = tuple[int, ...]
Strides = tuple[int, ...]
# Whether the kernels take an array of this shape with these strides.
Rule = Callable[[Shape, Strides], bool]


def row_major(shape: Shape) -> Strides:
    """The strides of an array with no gaps."""
    strides, values = [], 1
    for extent in reversed(shape):
        strides.append(values)
        values *= extent
    return tuple(reversed(strides))


def single_stride(shape: Shape, strides: Strides) -> int | None:
    """The one stride that steps through all these axes in row-major order, if there is one."""
    if len(shape) == 1:
        return strides[0]
    if 0 in shape:
        return 0
    single, count = 0, 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if count == 1 and extent > 1:
            single = stride
        elif extent > 1 and stride != single * count:
            return None
        count *= extent
    return single


def has_rows(shape: Shape, strides: Strides) -> bool:
    """Whether the last two axes are rows that have no gaps inside and do not overlap."""
    rows, columns = shape[-2:]
    return (columns == 1 or strides[-1] == 1) and (rows == 1 or strides[-2] >= columns)


def has_rows_or_columns(shape: Shape, strides: Strides) -> bool:
    return has_rows(shape, strides) or has_rows(shape[:-3:-1], strides[:-3:-1])


def is_table(shape: Shape, strides: Strides) -> bool:
    """Whether all the axes but the last make one run of such rows."""
    stride = single_stride(shape[:-1], strides[:-1])
    return (shape[-1] == 1 or strides[-1] == 1) and stride is not None and stride >= shape[-1]
