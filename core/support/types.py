"""Type names shared by every package. Arrays are (row, column), and colour is RGB."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
