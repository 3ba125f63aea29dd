"""V-JEPA 2 (Assran et al., 2025) on one segment."""

from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from transformers import VJEPA2Model

from clipline.features.networks.images import FromBytes
from clipline.features.networks.weights import from_hub


class VideoEncoder(nn.Module):
    """The mean of the encoder's tokens."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.normalise = FromBytes(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        # Plain attention would hold a table of 2048 × 2048 tokens for each head of each segment in a GPU's batch.
        self.encoder = from_hub(VJEPA2Model, name, attention="sdpa").encoder

    def forward(self, pixels: Tensor) -> Tensor:
        frames = self.normalise(pixels).transpose(1, 2)  # it takes time before colour
        return self.encoder(frames).last_hidden_state.mean(1)
