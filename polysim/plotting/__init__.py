"""Maps and heat maps: self-contained pages, and pictures."""
