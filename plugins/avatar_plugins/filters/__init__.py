"""Feature families for images and volumes. Sizes are in pixels or voxels."""
