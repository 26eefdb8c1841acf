"""The burning building with people in it."""
