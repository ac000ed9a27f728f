"""The shape and colours of a skin lesion, and the alignment of two photos of it."""
