"""What a fitted model is made of, and the file that stores it."""
