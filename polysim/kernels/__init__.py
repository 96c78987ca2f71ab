"""The update step of the trainer: how samples are drawn, the plain-torch step, and the CPU kernel."""
