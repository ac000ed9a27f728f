"""The parts of training that need torch."""
