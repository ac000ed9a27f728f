"""The report editor, and the questions that an export asks."""
