"""The reader's form: what can be recorded, and how it is shown."""
