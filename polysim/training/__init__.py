"""Trains models. Only the trainers themselves import torch and Numba."""
