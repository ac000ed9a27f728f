"""The state of the three-plane viewer: the open volumes, the crosshair and the outline being corrected."""
