"""The slide's card and map, the nuclei panel, similar cases, and the exchange with QuPath."""
