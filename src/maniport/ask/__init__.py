"""Local pages that collect comparisons and labels."""
