"""The inner loops: the trainer's update step in plain torch, and all that is compiled with Numba."""
