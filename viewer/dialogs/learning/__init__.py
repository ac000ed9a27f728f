"""Learn a task from the user's own images, say which of its labels are serious, and pass it on."""
