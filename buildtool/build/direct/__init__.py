"""The direct builder, which writes an image from its wheels without an engine."""
