"""Inference in vector instructions, from one source for every CPU. It never imports torch."""
