"""Files: a format gives cells, the columns get roles, and the features follow the source's."""
