"""Training rows made by rule: a sentence, and a small edit that changes or keeps its meaning."""
