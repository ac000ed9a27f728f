"""Data sets, fitting, export and evaluation. Nothing outside this package imports torch."""

STANDALONE = {
    "brain-volume": "core.training.volumes",
    "input-check": "core.training.input_check",
    "nuclei": "core.training.nuclei",
}
"""The package of each model that belongs to no task.

It has `train.train(data, out, checkpoints, seed)`, which returns the model's folder, and
`card.evaluate(data, store, out, checkpoints)`, which returns the card's page.
"""
