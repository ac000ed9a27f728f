"""Train and evaluate the nuclei detector."""
