"""Small helpers that know nothing about models: arrays, Unicode, hashing, cores, memory, devices and progress."""
