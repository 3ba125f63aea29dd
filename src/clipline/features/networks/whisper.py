"""Whisper's encoder on one segment of sound."""

import torch
from torch import Tensor, nn
from transformers import WhisperFeatureExtractor, WhisperModel

from clipline.features.networks.weights import from_hub
from clipline.media.grid import SEGMENT_SECONDS


class WhisperSegment(nn.Module):
    """The mean of the encoder's states. It sees the segment alone: padding it to 30 s would be 45 times the work."""

    filters: Tensor
    waves: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.encoder = from_hub(WhisperModel, name).encoder
        front = WhisperFeatureExtractor(feature_size=self.encoder.config.num_mel_bins)
        self.hop = front.hop_length
        self.window = front.n_fft
        self.register_buffer("filters", torch.tensor(front.mel_filters.T, dtype=torch.float32))
        # The transform as a convolution, since ONNX Runtime's own is slow at lengths that are not a power of two.
        waves = torch.fft.rfft(torch.diag(torch.hann_window(self.window))).T
        self.register_buffer("waves", torch.cat([waves.real, waves.imag])[:, None].contiguous())

        positions = round(SEGMENT_SECONDS * front.sampling_rate) // self.hop // 2
        self.encoder.config.max_source_positions = positions
        self.encoder.embed_positions = nn.Embedding.from_pretrained(
            self.encoder.embed_positions.weight[:positions].clone()
        )

    def forward(self, sound: Tensor) -> Tensor:
        padded = nn.functional.pad(sound[:, None], (self.window // 2, self.window // 2), mode="reflect")
        real, imaginary = nn.functional.conv1d(padded, self.waves, stride=self.hop)[..., :-1].chunk(2, dim=1)
        mel = (self.filters @ (real**2 + imaginary**2)).clamp(min=1e-10).log10()
        mel = torch.maximum(mel, mel.amax((1, 2), keepdim=True) - 8)
        return self.encoder((mel + 4) / 4).last_hidden_state.mean(1)
