"""Run the trained models: recognition, members, the ensemble's verdict and heat maps."""
