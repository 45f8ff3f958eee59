"""Labelled photos, and the measures taken on them."""
