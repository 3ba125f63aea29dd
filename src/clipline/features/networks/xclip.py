"""X-CLIP (Ni et al., ECCV 2022), which puts videos and words in one space."""

from typing import Any

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from transformers import XCLIPModel

from clipline.features.networks.images import FromBytes
from clipline.features.networks.weights import from_hub


class VideoEncoder(nn.Module):
    """transformers' `get_video_features`, for any number of frames up to the 8 that it takes.

    Fewer frames are repeated to fill the 8 places. Only the last, small transformer knows a frame's place, so the
    repeats are made just before it, and cost nothing.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        model = from_hub(XCLIPModel, name)
        self.normalise = FromBytes(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.vision = model.vision_model
        self.projection = model.visual_projection
        self.integration = model.mit
        self.places = model.config.vision_config.num_frames

    def forward(self, pixels: Tensor) -> Tensor:
        frames = self.projection(self.class_tokens(pixels))
        shown = torch.arange(self.places, device=pixels.device) * pixels.shape[1] // self.places
        return self.integration(frames[:, shown]).pooler_output

    def class_tokens(self, pixels: Tensor) -> Tensor:
        """(rows, frames, size, size, 3) to (rows, frames, channels)"""
        tokens = self.vision.pre_layernorm(self.vision.embeddings(self.normalise(pixels.flatten(0, 1))))
        *layers, last = self.vision.encoder.layers
        for layer in layers:
            tokens = _cross_frame_layer(layer, tokens, pixels.shape[1], kept=tokens.shape[1])
        tokens = _cross_frame_layer(last, tokens, pixels.shape[1], kept=1)
        return self.vision.post_layernorm(tokens[:, 0]).unflatten(0, pixels.shape[:2])


def _cross_frame_layer(layer: Any, tokens: Tensor, frames: int, *, kept: int) -> Tensor:
    """One layer's output for the first `kept` tokens of each frame. A row's frames exchange one message each."""
    messages = layer.message_fc(tokens[:, 0]).unflatten(0, (-1, frames))
    messages = messages + layer.message_attn(layer.message_ln(messages))[0]
    seen = layer.layer_norm1(torch.cat([tokens, messages.flatten(0, 1)[:, None]], dim=1))
    tokens = tokens[:, :kept] + layer.self_attn(seen)[0][:, :kept]
    return tokens + layer.mlp(layer.layer_norm2(tokens))


class TextEncoder(nn.Module):
    """transformers' `get_text_features`. Rows are never padded, so the last token is the end mark that sums them up."""

    def __init__(self, name: str) -> None:
        super().__init__()
        model = from_hub(XCLIPModel, name)
        self.text = model.text_model
        self.projection = model.text_projection

    def forward(self, tokens: Tensor) -> Tensor:
        return self.projection(self.text(tokens).last_hidden_state[:, -1])
