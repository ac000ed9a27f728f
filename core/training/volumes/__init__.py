"""Training and evaluation of the network that outlines a tumour in a brain MR volume."""
