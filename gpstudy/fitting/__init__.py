"""A Matérn fit to a user's own data: files and arrays in, estimates with their status out."""
