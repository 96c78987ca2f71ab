"""The tokenizers that come with polysim. They are loaded through entry points, like anyone's."""
