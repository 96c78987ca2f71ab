"""The plugin registry, the Tokenizer that wraps every plugin, and the step from texts to token ids."""
