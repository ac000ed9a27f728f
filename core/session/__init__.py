"""What is open in the window, without Qt: the worklist, blinding, autosave and the lab."""
