"""The "image" block: pictures are loaded, described by SIFT and coded against a codebook."""
