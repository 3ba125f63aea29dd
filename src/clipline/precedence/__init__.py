"""The paper's term, and the torch modules of an ordering model."""
