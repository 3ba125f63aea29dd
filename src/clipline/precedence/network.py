"""A model's torch modules."""

from safetensors.torch import load_file
from torch import Tensor, nn

from clipline.features.networks.weights import fill
from clipline.nn import ClipEncoder, SeamScorer, TrendEncoder, order_violation
from clipline.ordering import cues
from clipline.ordering.model import WEIGHTS_FILE, Architecture, Model


class OrderNetwork(nn.Module):
    def __init__(self, architecture: Architecture, seed: int = 0) -> None:
        super().__init__()
        self.encoder = _encoder(architecture, seed) if architecture.streams else None
        proving = cues.columns(cues.PROVING, among=architecture.cues).tolist()
        self.seam = SeamScorer(*cues.sizes(architecture.cues), proving) if architecture.cues else None

    @classmethod
    def of(cls, model: Model) -> OrderNetwork:
        network = cls(model.settings.architecture)
        path = model.folder / WEIGHTS_FILE
        fill(network, load_file(path), path)
        return network.eval()


def _encoder(architecture: Architecture, seed: int) -> ClipEncoder | TrendEncoder:
    channels = [stream.channels for stream in architecture.streams.values()]
    if architecture.encoding == "trend":
        return TrendEncoder(sum(channels), architecture.segments, shrink=architecture.shrink)
    return ClipEncoder(
        channels, architecture.segments, encoding=architecture.encoding, shrink=architecture.shrink, seed=seed
    )


class Violations(nn.Module):
    """Each of some embeddings before each of others: (a, dim) and (b, dim) to (a, b)."""

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        return order_violation(before[:, None], after[None])
