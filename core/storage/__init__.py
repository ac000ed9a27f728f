"""What readers record, and the opinions that are kept for reuse."""
