"""Type names shared by every package. Arrays are (row, column), and colour is RGB."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
