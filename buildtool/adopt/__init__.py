"""`init`: from a repository's own dependency files to a recipe. None of its code is run."""
