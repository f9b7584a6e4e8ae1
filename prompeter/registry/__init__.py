"""The registry: its public methods, the cache, the write path, and keeping files in step with it."""
