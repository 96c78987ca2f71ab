"""Record linkage: finds duplicates in one collection, and partners in two."""
