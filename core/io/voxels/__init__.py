"""Files that are one block of voxels: NIfTI, Analyze, NRRD and MetaImage."""
