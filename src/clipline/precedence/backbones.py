"""The backbones that a model's encoder reads."""

from collections.abc import Mapping

from clipline.errors import CliplineError, SettingError
from clipline.features.devices import Device
from clipline.features.extractor import Extractor
from clipline.features.registry import get_backbone
from clipline.ordering.model import Model, Stream
from clipline.runtime import Precision


def extractor_for(model: Model, precision: Precision, device: Device = "auto") -> Extractor:
    """The backbones that the model was trained with."""
    if not model.has_encoder:
        raise SettingError(f"{model.folder}: this model has no encoder; give one that was trained with --modalities")
    streams = model.settings.architecture.streams
    for modality, stream in streams.items():
        try:
            get_backbone(stream.backbone)
        except SettingError:
            raise CliplineError(
                f"{model.folder}: its backbone for {modality}, {stream.backbone!r}, is not available; register it "
                "with clipline.features.register_backbone, or use the model on lists of feature files"
            ) from None
    extractor = Extractor(
        "".join(streams),
        frames_per_segment=model.settings.architecture.frames_per_segment,
        backbones={modality: stream.backbone for modality, stream in streams.items()},
        weights=model.weights,
        precision=precision,
        device=device,
    )
    check_streams(model, streams_of(extractor))
    return extractor


def check_streams(model: Model, found: Mapping[str, Stream]) -> None:
    for modality, stream in model.settings.architecture.streams.items():
        other = found.get(modality)
        if other is None or (other.backbone, other.channels) != (stream.backbone, stream.channels):
            raise CliplineError(
                f"{model.folder}: for {modality} it needs {stream.channels} channels from {stream.backbone}, got "
                + (f"{other.channels} from {other.backbone}" if other else "none")
            )
        if other.weights_digest and stream.weights_digest and other.weights_digest != stream.weights_digest:
            raise CliplineError(f"{model.folder}: it was trained with other weights for {stream.backbone}; give those")


def streams_of(extractor: Extractor) -> dict[str, Stream]:
    return {
        modality: Stream(loaded.backbone.name, loaded.backbone.channels, loaded.weights_digest)
        for modality, loaded in extractor.loaded.items()
    }
