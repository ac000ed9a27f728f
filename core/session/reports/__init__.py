"""The reports of the worklist's studies: writing, signing and exporting them."""
