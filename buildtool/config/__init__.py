"""The files that users write, and the cells that they describe."""
