"""The three-plane viewer."""
