"""Estimators that align data sets. Import them from `maniport`."""
