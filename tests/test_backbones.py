import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import av
import huggingface_hub.constants
import numpy as np
import published
import pytest
import timm
import torch
import transformers
from footage import film, flat, melody, write_video
from PIL import Image

import clipline
from clipline.features import Backbone, Extractor, Frames, FrameSequence, list_backbones, register_backbone
from clipline.features.batching import Batcher
from clipline.features.devices import TorchNetwork
from clipline.features.hub import downloading, revision_of
from clipline.features.networks import vjepa, xclip
from clipline.features.networks.weights import read_checkpoint

BUILT_IN = {backbone.name: backbone for backbone in list_backbones() if backbone.revision}
# These two are 2 GB together, so tiny ones are tested in their place. benchmarks/xclip.py checks the real X-CLIP.
XCLIP = BUILT_IN.pop("microsoft/xclip-base-patch32")
VJEPA = BUILT_IN.pop("facebook/vjepa2-vitl-fpc64-256")
GLOVE = {"the": np.full(300, 1.0), "door": np.arange(300.0), "n't": np.full(300, 5.0)}
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    paths = {name: folder / backbone.weights_file for name, backbone in BUILT_IN.items() if backbone.weights_file}
    published.write_checkpoint(paths["places365"], published.resnet50(2, 365), "module.")
    published.write_checkpoint(paths["r3d50-kinetics400"], published.resnet50(3, 400), "module.")
    published.write_checkpoint(paths["r3d50-kinetics700"], published.resnet50(3, 700), "")
    published.write_torch7(paths["soundnet"], published.soundnet_layers())
    published.write_checkpoint(paths["c3d"], published.c3d(), None)
    published.write_glove(paths["glove"], GLOVE)
    yield paths
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Two segments with every track."""
    path, (frames, sound) = tmp_path_factory.mktemp("clip") / "a.mp4", film(2, 1.25)
    words = "1\n00:00:00,000 --> 00:00:00,600\nThe door!\n\n2\n00:00:00,700 --> 00:00:01,200\nDon't go, Xyzzy\n"
    path.with_suffix(".srt").write_text(words)
    return write_video(path, frames, sound=sound)


def extract_with(name, clip, files, **options):
    modality = BUILT_IN[name].modality
    weights = {name: files[name]} if name in files else {}
    return clipline.extract(clip, modalities=modality, backbones={modality: name}, weights=weights, **options)


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def normalised(pixels, scale, mean, std):
    return ((torch.from_numpy(pixels) / scale - torch.tensor(mean)) / torch.tensor(std)).movedim(-1, 1)


@pytest.mark.parametrize("name", BUILT_IN)
def test_contract(name, clip, files):
    backbone, features = BUILT_IN[name], extract_with(name, clip, files)
    values = features[backbone.modality]
    assert (values.shape, values.dtype) == ((2, backbone.channels), np.float32)
    assert np.isfinite(values).all()
    assert values.std(1).min() > 0
    assert features.masks[backbone.modality].all()
    assert features.backbones == {backbone.modality: name}
    assert backbone.licence != "not stated"
    if backbone.network:  # the exported network is the torch module
        rows = backbone.reads.examples()
        weights = {name: files[name]} if name in files else {}
        extractor = Extractor(backbone.modality, backbones={backbone.modality: name}, weights=weights, precision="fp32")
        expected = backbone.network(*weights.values()).eval()(torch.from_numpy(rows)).mean(0).detach().numpy()
        assert cosines(extractor.loaded[backbone.modality](rows), expected) > 0.99999


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_gpu_agrees_with_the_cpu(name, clip, files):
    exact, fast = extract_with(name, clip, files, device="cpu", precision="fp32"), extract_with(name, clip, files)
    assert cosines(fast.joined(), exact.joined()).min() > 0.999
    assert ("fp16" in fast.precision.values()) == (BUILT_IN[name].modality in "PIR" and name != "motion")


def test_the_gpus_runner_agrees_on_the_cpu():
    backbone = BUILT_IN["timm/resnet50.tv_in1k"]
    rows, exported = backbone.reads.examples(), Extractor(precision="fp32", device="cpu").loaded["I"]
    assert cosines(TorchNetwork(backbone.network, "cpu", half=False)(rows), exported.each(rows)).min() > 0.99999


@pytest.fixture
def pretend_gpu(monkeypatch):
    """The GPU's path through clipline, on the CPU. Gives the threads that were asked which GPU is theirs."""
    asked = []
    monkeypatch.setattr("clipline.features.devices._has_cuda", lambda: True)
    monkeypatch.setattr(
        "clipline.features.loaded.current_gpu", lambda: asked.append(threading.current_thread()) or "cpu"
    )
    return asked


def test_a_gpu_gets_batches_of_segments_and_the_device_of_the_thread_that_loads(pretend_gpu, tmp_path):
    shapes = []

    class Brightness(torch.nn.Module):
        def forward(self, pixels):
            shapes.append(pixels.shape[:2])
            return pixels.float().mean((1, 2, 3))

    register_backbone(Backbone(name="level", modality="R", channels=3, reads=FrameSequence(8), network=Brightness))
    extractor = Extractor("R", backbones={"R": "level"}, precision="fp32", device="cuda")
    shapes.clear()
    levels = np.arange(20, 240, 10)
    features = extractor(write_video(tmp_path / "a.mp4", flat(levels.repeat(16)[:-8])))
    np.testing.assert_allclose(features["R"][:, 0], levels, atol=3)
    assert max(rows for rows, _ in shapes) >= 8
    assert [rows for rows, frames in shapes if frames != 4] == [1]  # the short last segment is not padded
    assert pretend_gpu == [threading.current_thread()]


def test_rows_that_arrive_during_a_batch_share_the_next():
    sizes, busy = [], threading.Event()

    def slow_double(rows):
        busy.set()
        time.sleep(0 if sizes else 1)
        sizes.append(len(rows))
        return 2 * rows

    batcher = Batcher(slow_double)
    clips = [[np.full((count, 1), 100 * clip + count) for count in (9, 11)] for clip in range(12)]
    with ThreadPoolExecutor(len(clips)) as pool:
        first = pool.submit(batcher, clips[0])
        busy.wait()
        others = list(pool.map(batcher, clips[1:]))
    outputs = [first.result(), *others]
    assert [[part.tolist() for part in clip] for clip in outputs] == [[(2 * p).tolist() for p in c] for c in clips]
    assert sizes == [20, 128, 92]


def test_a_batch_that_fails_reaches_its_caller_and_spoils_no_other():
    batcher = Batcher(np.linalg.inv)
    with pytest.raises(np.linalg.LinAlgError):
        batcher([np.zeros((1, 2, 2))])
    np.testing.assert_allclose(batcher([2 * np.eye(2)[None]])[0], [np.eye(2) / 2])


@pytest.mark.parametrize(("modalities", "channels"), [("PI", 4096), ("API", 4352), ("APIS", 4652), ("APIR", 6400)])
def test_the_papers_backbones_give_the_papers_channels(clip, files, modalities, channels):
    names = {"A": "soundnet", "P": "places365", "R": "r3d50-kinetics400", "S": "glove"}
    backbones = {modality: name for modality, name in names.items() if modality in modalities}
    weights = {name: files[name] for name in backbones.values()}
    assert clipline.extract(clip, modalities=modalities, backbones=backbones, weights=weights).joined().shape == (
        2,
        channels,
    )


@pytest.mark.parametrize(
    ("name", "axes", "classes", "preprocessing"),
    [
        ("places365", 2, 365, (255, *IMAGENET)),
        ("r3d50-kinetics400", 3, 400, (1, [114.7748, 107.7354, 99.4750], [1, 1, 1])),
        ("r3d50-kinetics700", 3, 700, (255, [0.4345, 0.4051, 0.3775], [0.2768, 0.2713, 0.2737])),
    ],
)
@torch.no_grad()
def test_published_resnets(files, name, axes, classes, preprocessing):
    pixels = BUILT_IN[name].reads.examples()[:1]
    expected = published.run_resnet50(published.resnet50(axes, classes), normalised(pixels, *preprocessing))
    actual = BUILT_IN[name].network(files[name]).eval()(torch.from_numpy(pixels))
    assert (actual - expected).norm() / expected.norm() < 1e-4


@pytest.mark.parametrize("numbered", [False, True])
@torch.no_grad()
def test_published_c3d(tmp_path, numbered):
    tensors, pixels = published.c3d(), BUILT_IN["c3d"].reads.examples()[:1]
    expected = published.run_c3d(tensors, normalised(pixels[..., ::-1].copy(), 1, [90, 98, 102], [1, 1, 1]))
    names = {f"conv{name}": f"features.{number}" for name, number, *_ in published.C3D_LAYERS} if numbered else {}
    renamed = {names.get(key.split(".")[0], key.split(".")[0]) + key[key.index(".") :]: v for key, v in tensors.items()}
    published.write_checkpoint(tmp_path / "c3d.pth", renamed, None)
    actual = BUILT_IN["c3d"].maps(tmp_path / "c3d.pth").eval()(torch.from_numpy(pixels))
    assert actual.shape == (1, 512, 2, 7, 7)
    assert (actual - expected).norm() / expected.norm() < 1e-4


@torch.no_grad()
def test_published_soundnet(files):
    sound = torch.from_numpy(melody(0, 1)[None, :14700])
    expected = published.run_soundnet(published.soundnet_layers(), sound)
    torch.testing.assert_close(
        BUILT_IN["soundnet"].network(files["soundnet"]).eval()(sound), expected, atol=1e-3, rtol=1e-4
    )


def test_glove_is_the_mean_of_the_clips_known_words(clip, files):
    np.testing.assert_allclose(
        extract_with("glove", clip, files)["S"], [np.mean(list(GLOVE.values()), 0)] * 2, rtol=1e-6
    )


@torch.no_grad()
def test_whisper_has_its_own_front_end():
    network, sound = BUILT_IN["openai/whisper-tiny"].network().eval(), melody(0, 1)[:10667]
    mel = transformers.WhisperFeatureExtractor()(sound, sampling_rate=16000, padding=False, return_tensors="pt")
    expected = network.encoder(mel.input_features).last_hidden_state.mean(1)
    assert cosines(network(torch.from_numpy(sound)[None]).numpy(), expected.numpy()) > 0.9999


def test_sentences_of_like_meaning_are_close(tmp_path):
    vectors = []
    for index, text in enumerate(["The dog is barking.", "A puppy barks loudly at us", "Taxes are due in April"]):
        (tmp_path / f"{index}.srt").write_text(f"1\n00:00:00,000 --> 00:00:01,000\n{text}\n")
        vectors.append(clipline.extract(write_video(tmp_path / f"{index}.mp4", flat([0] * 8)), modalities="S")["S"][0])
    assert cosines(vectors[0], vectors[1]) > 0.5 > cosines(vectors[0], vectors[2])


def test_motion_tells_directions_and_stillness(tmp_path):
    frames = film(3, 1)[0][:16]
    left, right, still = (
        clipline.extract(write_video(tmp_path / f"{index}.mp4", some), modalities="R")["R"]
        .reshape(2, 5, 16)
        .mean((0, 2))
        for index, some in enumerate([frames, frames[::-1], flat([50] * 16)])
    )
    assert (left[:4].argmax(), right[:4].argmax(), still.max()) == (1, 0, 0)


@torch.no_grad()
def test_modality_i_is_timms_resnet_on_squashed_frames(examples):
    with av.open(examples[0]) as container:
        frames = [frame.to_image().resize((224, 224), Image.BILINEAR) for frame in container.decode(video=0)]
    seen = np.stack([frames[int((slot + 0.5) * 20 / 24)] for slot in range(16)])  # the examples have 20 frames a second
    model = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()
    expected = model(normalised(seen, 255, *IMAGENET)).mean(0).numpy()
    for precision, least in ("fp32", 0.998), ("int8", 0.99):
        assert (
            cosines(clipline.extract(examples[0], frames_per_segment=16, precision=precision)["I"][0], expected) > least
        )


@pytest.fixture(scope="module")
def tiny_xclip(tmp_path_factory):
    """transformers' model, and the folder that it is saved in."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = transformers.XCLIPConfig(
        text_config=sizes | {"eos_token_id": 2},  # as published, though the end mark is another token
        vision_config=sizes | {"mit_hidden_size": 32, "mit_intermediate_size": 64},
        projection_dim=32,
    )
    model = transformers.XCLIPModel(config).eval()
    for name, weights in model.named_parameters():
        if name.endswith("mit.position_embedding"):  # at its initial size, a frame's place would hardly show
            torch.nn.init.normal_(weights)
    model.save_pretrained(folder := tmp_path_factory.mktemp("xclip"))
    return model, str(folder)


@torch.no_grad()
def test_a_tiny_xclip_sees_as_that_of_transformers(tiny_xclip, clip):
    model, folder = tiny_xclip
    network = xclip.VideoEncoder(folder).eval()
    register_backbone(replace(XCLIP, name="tiny xclip", channels=32, network=lambda: network, revision=None))
    extractor = Extractor("R", backbones={"R": "tiny xclip"}, frames_per_segment=16, device="cpu")
    frames = XCLIP.reads.examples().reshape(8, 224, 224, 3)
    for count in 1, 2, 8:
        seen = normalised(frames[:count].repeat(8 // count, 0), 255, *IMAGENET)
        expected = model.get_video_features(seen[None]).pooler_output
        torch.testing.assert_close(network(torch.from_numpy(frames[None, :count])), expected, atol=1e-4, rtol=0)
        assert cosines(extractor.loaded["R"](frames[None, :count]), expected[0].numpy()) > 0.999
    features = extractor(clip)
    assert (features["R"].shape, features.precision) == ((2, 32), {"R": "int8"})


@torch.no_grad()
def test_xclips_maps_are_the_class_tokens_that_its_last_layer_reads(tiny_xclip):
    model, folder = tiny_xclip
    frames = XCLIP.reads.examples().reshape(8, 224, 224, 3)
    states = model.vision_model(normalised(frames, 255, *IMAGENET), output_hidden_states=True).hidden_states
    expected = model.vision_model.encoder.layers[-1].layer_norm1(states[-2][:, 0])
    maps = xclip.VideoMaps(folder).eval()(torch.from_numpy(frames[None]))
    torch.testing.assert_close(10 * maps[0, :, :, 0, 0].log().T, expected, atol=1e-4, rtol=0)


@torch.no_grad()
@pytest.mark.parametrize("words", ["Two cellists, playing in a café", "far too long " * 40])
def test_a_tiny_xclip_reads_as_that_of_transformers(tiny_xclip, words):
    model, folder = tiny_xclip
    tokeniser = transformers.AutoTokenizer.from_pretrained(XCLIP.name, revision=revision_of(XCLIP.name))
    expected = model.get_text_features(**tokeniser(words, truncation=True, return_tensors="pt")).pooler_output
    actual = xclip.TextEncoder(folder).eval()(torch.from_numpy(XCLIP.text.reads.rows_of([words])))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_tiny_vjepa_in_the_published_layout(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_attention_heads": 1, "num_hidden_layers": 1, "pred_num_hidden_layers": 1}
    model = transformers.VJEPA2Model(transformers.VJEPA2Config(**sizes)).eval()
    model.save_pretrained(tmp_path)
    pixels = VJEPA.reads.examples()[:1]
    expected = model.get_vision_features(normalised(pixels[0], 255, *IMAGENET)[None]).mean(1)
    actual = TorchNetwork(lambda: vjepa.VideoEncoder(str(tmp_path)), "cpu", half=False)(pixels)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_int8_that_is_inexact_here_gives_way_to_fp32_visibly(clip, tmp_path, monkeypatch):
    sound = BUILT_IN["timm/resnet50.tv_in1k"]
    (tmp_path / "ranges.json").write_text(
        json.dumps(dict.fromkeys(json.loads(sound.int8_ranges.read_text()), (0, 1e3)))
    )
    saturating = replace(sound, int8_ranges=tmp_path / "ranges.json")  # under its own name, to share the fp32 export
    monkeypatch.setattr("clipline.features.extractor.get_backbone", lambda _: saturating)
    with pytest.warns(clipline.CliplineWarning, match="int8 is inexact on this CPU"):
        features = clipline.extract(clip)
    assert features.precision == {"I": "fp32"}
    np.testing.assert_allclose(features["I"], clipline.extract(clip, precision="fp32")["I"], atol=1e-4)


def test_any_timm_model_by_name(clip):
    assert clipline.extract(clip, backbones={"I": "timm/resnet18.a1_in1k"})["I"].shape == (2, 512)
    with pytest.raises(clipline.SettingError, match="timm has no model called 'resnet7'"):
        clipline.extract(clip, backbones={"I": "timm/resnet7"})


def test_an_edited_backbone_is_not_served_its_old_features(tmp_path):
    class Brightness(torch.nn.Module):
        def __init__(self, gain):
            super().__init__()
            self.gain = gain

        def forward(self, pixels):
            return self.gain * pixels.float().mean((1, 2))

    grey = write_video(tmp_path / "a.mp4", flat([100] * 8))
    for gain in 1, 2:
        register_backbone(
            Backbone(name="mine", modality="P", channels=3, reads=Frames(8), network=lambda g=gain: Brightness(g))
        )
        assert clipline.extract(grey, modalities="P", backbones={"P": "mine"})["P"] == pytest.approx(
            100 * gain, rel=0.03
        )


@pytest.mark.parametrize("name", [name for name, backbone in BUILT_IN.items() if backbone.weights_file])
def test_missing_or_partial_weights_say_what_to_get(clip, files, tmp_path, name):
    with files[name].open("rb") as whole:
        (tmp_path / "part").write_bytes(whole.read(100_000))
    for given in {}, {name: tmp_path / "gone"}, {name: tmp_path / "part"}:
        with pytest.raises(clipline.CliplineError) as caught:
            extract_with(name, clip, given)
        assert f"get {BUILT_IN[name].weights_file} from http" in str(caught.value)


def test_the_wrong_kinetics_file_is_refused(clip, files):
    with pytest.raises(clipline.CliplineError, match=r"expected fc.weight of shape \(400, 2048\), got \(700, 2048\)"):
        extract_with("r3d50-kinetics400", clip, {"r3d50-kinetics400": files["r3d50-kinetics700"]})


def test_an_old_checkpoint_gives_the_tensors_that_were_saved_or_is_refused(tmp_path):
    path, whole = tmp_path / "old.pth", torch.arange(24.0).view(4, 6)
    tensors = {"turned": whole.T, "part": whole[1:, ::2], "count": torch.tensor(7), "half": whole.half()}
    tensors["parameter"] = torch.nn.Parameter(whole.double())
    torch.save({"state_dict": tensors, "best": torch.tensor(1.0)}, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_checkpoint(path), tensors, rtol=0, atol=0)
    content = path.read_bytes()
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(clipline.CliplineError, match="not a whole checkpoint"):
            read_checkpoint(path)


def test_a_mirrors_timeout_of_years_is_cut_to_one_that_a_socket_can_wait(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    with downloading("any"):
        assert 1000 * huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT < 2**31


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_checkpoint_is_not_run(clip, tmp_path, zipped):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": Touch()}, tmp_path / "code.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(clipline.CliplineError, match="plain tensors"):
        extract_with("places365", clip, {"places365": tmp_path / "code.pth"})
    assert not (tmp_path / "ran").exists()
