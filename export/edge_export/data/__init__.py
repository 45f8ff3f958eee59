"""Augmented training samples."""
