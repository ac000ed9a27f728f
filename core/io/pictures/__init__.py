"""Picture files: PNG, JPEG, JPEG 2000, TIFF, BMP, WebP and HEIC, and the slides that TIFF and DICOM hold."""
