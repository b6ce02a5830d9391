"""Arrays in, arrays out: the numerical steps that the estimators share."""
