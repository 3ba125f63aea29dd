"""A sentence-transformers model on token ids."""

from torch import Tensor, nn
from transformers import AutoModel

from clipline.features.networks.weights import from_hub


class SentenceEncoder(nn.Module):
    """The mean over tokens, at unit length. Rows are never padded, so there is no mask."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = from_hub(AutoModel, name)

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.normalize(self.model(tokens).last_hidden_state.mean(1))
