"""What the window knows of tissue: the slide's map, the nuclei, and similar cases."""
