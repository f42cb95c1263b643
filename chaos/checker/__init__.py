"""Judges a storm from plain data. It imports nothing of the product, so it cannot share the product's mistakes."""
