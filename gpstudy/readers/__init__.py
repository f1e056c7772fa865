"""A user's file, frame or array as points and values."""
