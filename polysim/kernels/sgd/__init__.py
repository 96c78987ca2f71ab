"""The update step of stochastic gradient descent: a reference in torch, and its CPU and GPU kernels."""
