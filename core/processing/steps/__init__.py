"""Named, explained, parameterised operations, from which views and model inputs are built."""

from core.processing.steps.stages import Stages
from core.processing.steps.step import Colours, Outline, Parameter, Picture, Step, Supplied

__all__ = ["Colours", "Outline", "Parameter", "Picture", "Stages", "Step", "Supplied"]
