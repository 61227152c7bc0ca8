"""Giving proven images a name in a registry, and getting the right one back."""
