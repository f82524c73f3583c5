"""Live speaker indexing for a meeting room. `Indexer` is in `edgeidx.indexing`."""
