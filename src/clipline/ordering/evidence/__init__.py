"""What bears on whether one clip follows another: one module for each source."""
