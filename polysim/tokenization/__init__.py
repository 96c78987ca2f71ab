"""The plugin registry, and the Tokenizer that wraps every plugin."""
