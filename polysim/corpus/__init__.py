"""From users' files and texts to token ids."""
