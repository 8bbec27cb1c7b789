"""One reader for each file format. Each returns a `Table` and leaves the meaning to others."""
