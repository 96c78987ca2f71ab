"""Transformers from the Hugging Face Hub, as polysim models."""
