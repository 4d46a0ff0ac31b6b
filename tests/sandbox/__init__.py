"""One loopback endpoint that behaves like AWS where the collection depends on it."""
