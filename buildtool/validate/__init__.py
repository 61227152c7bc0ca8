"""Running the probe in an image, and keeping its report."""
