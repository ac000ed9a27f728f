"""What is written to the store in the background."""
