"""The backbones as torch modules. Each takes raw input, such as RGB bytes, and does its own preprocessing."""
