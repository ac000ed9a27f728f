"""The open patient's earlier studies."""
