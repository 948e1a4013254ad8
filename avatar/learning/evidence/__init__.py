"""What the labels mean: from strokes to each row's chance of being salient."""
