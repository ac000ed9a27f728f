"""DICOM files: pixels, tags and graphics."""
