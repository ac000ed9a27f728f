"""Following a skin lesion from one photo to the next."""
