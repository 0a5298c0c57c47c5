"""Camera files and palette pictures as thermograms."""
