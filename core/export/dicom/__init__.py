"""DICOM attributes, pixels and headers, as every export needs them."""
