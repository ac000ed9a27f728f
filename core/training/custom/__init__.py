"""Make a new task from a user's labelled images, without torch."""
