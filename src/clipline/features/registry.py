"""Every backbone, by name."""

import json
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from clipline.errors import SettingError, check_choice
from clipline.features import motion, words
from clipline.features.backbone import MODALITIES, Backbone
from clipline.features.inputs import Frames, FrameSequence, FrameStack, Waveform, Words
from clipline.files.digests import digest
from clipline.files.writing import write_atomically
from clipline.runtime.exported import networks_folder

RESNET = "timm/resnet50.tv_in1k"
DINO = "facebook/dinov2-small"
WHISPER = "openai/whisper-tiny"
XCLIP = "microsoft/xclip-base-patch32"
VJEPA = "facebook/vjepa2-vitl-fpc64-256"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

DEFAULTS = {"A": WHISPER, "P": DINO, "I": RESNET, "R": "motion", "S": MINILM}

_backbones: dict[str, Backbone] = {}


def register_backbone(backbone: Backbone) -> None:
    if backbone.name in _backbones and _backbones[backbone.name].revision:
        raise SettingError(f"there is already a backbone called {backbone.name!r}; choose another name")
    _backbones[backbone.name] = backbone


def list_backbones() -> list[Backbone]:
    return sorted(_backbones.values(), key=lambda backbone: MODALITIES.index(backbone.modality))


def get_backbone(name: str) -> Backbone:
    if name not in _backbones and name.startswith("timm/"):
        return _any_timm_model(name)
    check_choice("backbone", name, [*_backbones, "timm/NAME"])
    return _backbones[name]


def choose_backbones(modalities: str, names: Mapping[str, str] | None = None) -> dict[str, str]:
    """A backbone's name for each modality, in the fixed order of `MODALITIES`."""
    letters = [letter for letter in modalities.upper() if letter not in ", +"]
    chosen = {letter.upper(): name for letter, name in (names or {}).items()}
    for letter in [*(letters or [modalities]), *chosen]:
        check_choice("modality", letter, MODALITIES)
    if unused := [letter for letter in chosen if letter not in letters]:
        raise SettingError(
            f"a backbone is given for {unused[0]}, which is not among the modalities {modalities}; add it"
        )
    return {letter: chosen.get(letter, DEFAULTS[letter]) for letter in MODALITIES if letter in letters}


class TextSide(NamedTuple):
    modality: str  # whose features can be compared with words
    encoder: Backbone


def text_side(backbones: Mapping[str, str]) -> TextSide | None:
    """That of the first of these backbones that has one."""
    for modality, name in backbones.items():
        if name in _backbones and (encoder := _backbones[name].text):
            return TextSide(modality, encoder)
    return None


def _deferred(target: str, *arguments: object) -> Callable[..., Any]:
    """A factory from `networks`, which imports torch and so is left alone until an export needs it."""
    return lambda *more: pkgutil.resolve_name(f"clipline.features.networks.{target}")(*arguments, *more)


def _any_timm_model(name: str) -> Backbone:
    card = networks_folder() / f"{digest(name)}.json"  # spares later runs the import of timm
    if not card.exists():
        write_atomically(card, json.dumps(_deferred("images:describe_timm")(name)).encode())
    channels, size, licence = json.loads(card.read_text())
    network = _deferred("images:timm_network", name)
    maps = _deferred("images:timm_maps", name)
    return _hub(
        name=name, modality="I", channels=channels, reads=Frames(size), licence=licence, network=network, maps=maps
    )


_built_in = partial(Backbone, revision="1")


def _hub(*, name: str, **record: Any) -> Backbone:
    return _built_in(name=name, source=f"https://huggingface.co/{name}", **record)


for _backbone in (
    _hub(
        name=RESNET,
        modality="I",
        channels=2048,
        reads=Frames(224),
        licence="BSD-3-Clause",
        network=_deferred("images:timm_network", RESNET),
        maps=_deferred("images:timm_maps", RESNET),
        int8_ranges=Path(__file__).parent / "ranges" / "resnet50.tv_in1k.json",
    ),
    _hub(
        name=DINO,
        modality="P",
        channels=384,
        reads=Frames(224),
        licence="Apache-2.0",
        network=_deferred("images:Dino", DINO),
        maps=_deferred("images:DinoMaps", DINO),
        map_reads=Frames(280),
    ),
    _hub(
        name=WHISPER,
        modality="A",
        channels=384,
        reads=Waveform(16000),
        licence="Apache-2.0",
        network=_deferred("whisper:WhisperSegment", WHISPER),
    ),
    _hub(
        name=MINILM,
        modality="S",
        channels=384,
        reads=Words(tokenise=partial(words.hub_tokens, MINILM, 256)),
        licence="Apache-2.0",
        network=_deferred("sentences:SentenceEncoder", MINILM),
    ),
    _built_in(
        name="motion",
        modality="R",
        channels=motion.CHANNELS,
        reads=FrameStack(motion.SIZE),
        licence="no weights",
        function=lambda: motion.motion_features,
    ),
    _hub(
        name=XCLIP,
        modality="R",
        channels=512,
        reads=FrameSequence(224, most=8),
        licence="MIT",
        network=_deferred("xclip:VideoEncoder", XCLIP),
        int8_linear=True,
        text=_built_in(
            name=f"the text side of {XCLIP}",
            modality="S",
            channels=512,
            reads=Words(tokenise=partial(words.hub_tokens, XCLIP, 77)),
            network=_deferred("xclip:TextEncoder", XCLIP),
        ),
    ),
    _hub(
        name=VJEPA,
        modality="R",
        channels=1024,
        reads=FrameStack(256, crop=True),
        licence="MIT",
        network=_deferred("vjepa:VideoEncoder", VJEPA),
    ),
    _built_in(
        name="places365",
        modality="P",
        channels=2048,
        reads=Frames(224),
        licence="CC BY",
        source="http://places2.csail.mit.edu/models_places365/resnet50_places365.pth.tar",
        weights_file="resnet50_places365.pth.tar",
        network=_deferred("images:places365"),
    ),
    _built_in(
        name="r3d50-kinetics400",
        modality="R",
        channels=2048,
        reads=FrameStack(112, crop=True),
        licence="MIT",
        source="https://github.com/kenshohara/3D-ResNets-PyTorch/tree/CVPR2018",
        weights_file="resnet-50-kinetics.pth",
        network=_deferred("resnet3d:kinetics400"),
    ),
    _built_in(
        name="r3d50-kinetics700",
        modality="R",
        channels=2048,
        reads=FrameStack(112, crop=True),
        licence="MIT",
        source="https://github.com/kenshohara/3D-ResNets-PyTorch",
        weights_file="r3d50_K_200ep.pth",
        network=_deferred("resnet3d:kinetics700"),
    ),
    _built_in(
        name="c3d",
        modality="R",
        channels=512,
        reads=FrameStack(112, crop=True),
        licence="CC BY-NC 3.0",
        source="http://imagelab.ing.unimore.it/files/c3d_pytorch/c3d.pickle",
        weights_file="c3d.pickle",
        network=_deferred("c3d:pooled"),
        maps=_deferred("c3d:maps"),
    ),
    _built_in(
        name="soundnet",
        modality="A",
        channels=256,
        reads=Waveform(22050),
        licence="MIT",
        source="http://data.csail.mit.edu/soundnet/soundnet_models_public.zip",
        weights_file="soundnet8_final.t7",
        network=_deferred("soundnet:soundnet"),
    ),
    _built_in(
        name="glove",
        modality="S",
        channels=words.GLOVE_CHANNELS,
        reads=Words(scope="clip"),
        licence="PDDL",
        source="https://nlp.stanford.edu/data/wordvecs/glove.6B.zip",
        weights_file="glove.6B.300d.txt",
        function=words.Glove,
    ),
):
    register_backbone(_backbone)
