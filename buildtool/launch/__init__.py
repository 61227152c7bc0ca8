"""Starting training: here with `run`, and on a cluster with `launch`."""
