"""A page on which to check and correct an order, and the local server behind it."""
