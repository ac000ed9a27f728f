"""The command line and the window. Only `viewer.window` imports Qt."""
