"""Getting wheels and sources into the cache, checked by hash or commit."""
