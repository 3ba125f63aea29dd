"""What clipline keeps between runs. All of it can be computed again."""
