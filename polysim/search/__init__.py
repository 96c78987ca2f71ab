"""Work on whole collections of texts: searching, deduplicating and matching."""
