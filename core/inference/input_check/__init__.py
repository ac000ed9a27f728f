"""Tell which kind of image a picture is, or why no model should judge it."""

from core.inference.input_check.check import SIDE, InputCheck
from core.inference.input_check.model import NAME, own_gate

__all__ = ["NAME", "SIDE", "InputCheck", "own_gate"]
