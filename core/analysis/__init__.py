"""From a subject (a picture, a series, a slide or a group of pictures) to its results."""
