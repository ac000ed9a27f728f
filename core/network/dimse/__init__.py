"""The DICOM protocol (PS3.7 and PS3.8), on pynetdicom."""
