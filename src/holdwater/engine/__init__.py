"""Jobs, and the threads, clusters, cache and clock that run them."""
