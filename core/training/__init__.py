"""Data sets, fitting, export and evaluation. Nothing outside this package imports torch."""
