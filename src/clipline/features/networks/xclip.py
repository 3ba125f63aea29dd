"""X-CLIP (Ni et al., ECCV 2022), which puts videos and words in one space."""

from typing import Any

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from transformers import XCLIPModel

from clipline.features.networks.images import FromBytes
from clipline.features.networks.weights import from_hub

MAP_SCALE = 10  # about ten times the spread of the class token's values


class VideoEncoder(nn.Module):
    """transformers' `get_video_features`, for any number of frames up to the 8 that it takes.

    Fewer frames are repeated to fill the 8 places. Only the last, small transformer knows a frame's place, so the
    repeats are made just before it, and cost nothing.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        model = from_hub(XCLIPModel, name)
        self.trunk = _Trunk(model.vision_model, len(model.vision_model.encoder.layers))
        self.norm = model.vision_model.post_layernorm
        self.projection = model.visual_projection
        self.integration = model.mit
        self.places = model.config.vision_config.num_frames

    def forward(self, pixels: Tensor) -> Tensor:
        frames = self.projection(self.norm(self.trunk(pixels)))
        shown = torch.arange(self.places, device=pixels.device) * pixels.shape[1] // self.places
        return self.integration(frames[:, shown]).pooler_output


class VideoMaps(nn.Module):
    """Each frame's class token as a map of one position, made positive as in `DinoMaps`.

    The token is the one that the last layer reads, which tells like actions apart better than that layer's output.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        vision = from_hub(XCLIPModel, name).vision_model
        self.trunk = _Trunk(vision, len(vision.encoder.layers) - 1)
        self.norm = vision.encoder.layers[-1].layer_norm1

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.norm(self.trunk(pixels)).transpose(1, 2)
        return (tokens / MAP_SCALE).exp()[..., None, None]


class _Trunk(nn.Module):
    """Rows of frames to the class tokens after `depth` layers: (rows, frames, channels)."""

    def __init__(self, vision: Any, depth: int) -> None:
        super().__init__()
        self.normalise = FromBytes(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.embeddings = vision.embeddings
        self.norm = vision.pre_layernorm
        self.layers = vision.encoder.layers[:depth]

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.norm(self.embeddings(self.normalise(pixels.flatten(0, 1))))
        *layers, last = self.layers
        for layer in layers:
            tokens = _cross_frame_layer(layer, tokens, pixels.shape[1], kept=tokens.shape[1])
        tokens = _cross_frame_layer(last, tokens, pixels.shape[1], kept=1)
        return tokens[:, 0].unflatten(0, pixels.shape[:2])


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
