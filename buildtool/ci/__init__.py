"""What workflows ask of the tool: which cells to build, where, and what came of it."""
