"""The sentence model, in which languages share one space. The built-in model is one."""
