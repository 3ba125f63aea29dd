"""Files to frames and sound on one time grid. Nothing else in clipline opens media."""
