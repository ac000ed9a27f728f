"""Image processing as pure functions of arrays. Pictures are 8-bit, masks boolean."""
