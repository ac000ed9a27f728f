"""The preprocessing lab. It is built when first opened, which keeps it off the path to the first picture."""
