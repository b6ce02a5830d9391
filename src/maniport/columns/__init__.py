"""Blanks, categories and feature names, turned into numbers for adapting and aligning."""
