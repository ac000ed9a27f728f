"""The steps that can be looked at, and how their results become pictures."""
