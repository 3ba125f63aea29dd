"""Which clips belong to one recording."""
