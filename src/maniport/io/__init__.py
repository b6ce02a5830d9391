"""Files: tables, arrays, images, comparisons, results and saved models."""
