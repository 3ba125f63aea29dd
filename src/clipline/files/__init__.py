"""Files as such, whatever they hold: naming, reading and safely writing them."""
