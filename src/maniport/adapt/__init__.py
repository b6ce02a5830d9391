"""Estimators that adapt to a shifted domain. Import them from `maniport`."""
