"""Errors, paths, files and background jobs."""
