"""The plugin registry, the Tokenizer that wraps every plugin, and the step from texts to token ids.

The tokenizers themselves, including the defaults `ngram` and `icu`, are in `plugins/polysim_plugins`.
"""
