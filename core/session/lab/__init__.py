"""Experiments with the steps. Nothing here can change an image's opinion."""
