"""Everything Consilium does that needs no window: files, methods, models and training."""
