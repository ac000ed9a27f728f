"""Fit and measure the check of what kind of image a picture is."""
