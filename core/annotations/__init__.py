"""The reader's marks, the scale and the measurements."""
