"""A real Ray cluster of two nodes, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from processes import start, wait_for

import clipline

RAY = Path(sys.executable).with_name("ray")
# Ray would replace 127.0.0.1 with the machine's outward address.
HEAD, SECOND, THIRD = "127.0.0.2", "127.0.0.3", "127.0.0.4"
SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The address, the second node's process, and a way to add a node. Each node has a store of its own."""
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    nodes = []

    def add(name, *options):
        small = "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats", "--block"
        env = os.environ | {"CLIPLINE_CACHE": str(tmp_path / name), "PYTHONUNBUFFERED": "1"}
        with (log := tmp_path / f"{name}.log").open("w") as file:
            command = [RAY, "start", *small, *options]
            nodes.append(subprocess.Popen(command, env=env, stdout=file, stderr=file, start_new_session=True))
        wait_for(lambda: "Ray runtime started" in log.read_text() or nodes[-1].poll() is not None)
        assert nodes[-1].poll() is None, log.read_text()

    # Sockets need a shorter path than pytest's.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            add(
                "head",
                "--head",
                f"--node-ip-address={HEAD}",
                f"--port={port}",
                "--include-dashboard=false",
                f"--temp-dir={scratch}",
            )
            add("second", f"--address={HEAD}:{port}", f"--node-ip-address={SECOND}")
            yield f"{HEAD}:{port}", nodes[1], add
        finally:
            for node in nodes:
                with suppress(ProcessLookupError):
                    os.killpg(node.pid, signal.SIGKILL)
                node.wait()


def test_two_nodes(run, cluster, tmp_path, many):
    (address, second, add), out = cluster, tmp_path / "out"
    clips = [Path(shutil.copy(clip, tmp_path)) for clip in many]
    (broken := tmp_path / "broken.mp4").write_text("not a video")
    call = "extract", *clips, broken, "--modalities", "R", "--out", out, "--ray", address

    with start(*call) as job:
        wait_for(lambda: list(tmp_path.glob("second/features/*.safetensors")) or job.poll() is not None)
        os.killpg(second.pid, signal.SIGKILL)
        assert len(list(out.glob("*.safetensors"))) < len(clips)
        written, errors = job.communicate()
    assert (job.returncode, len(written.splitlines())) == (1, len(clips)), errors
    assert f"error: {broken}: not a video" in errors
    for clip in clips:
        ours = clipline.Features.load(out / f"{clip.name}.safetensors")
        np.testing.assert_array_equal(ours["R"], clipline.extract(clip, modalities="R")["R"])

    # With the stores empty, whatever is computed again shows there.
    shutil.rmtree(tmp_path / "head" / "features")
    (out / f"{clips[5].name}.safetensors").unlink()
    run(*call, status=1)
    assert (len(list(out.glob("*.safetensors"))), len(list(tmp_path.glob("head/features/*")))) == (len(clips), 1)

    run("embed", *clips, broken, "--modalities", "R", "--out", tmp_path / "e.npz", "--ray", address, status=1)
    np.testing.assert_array_equal(np.load(tmp_path / "e.npz")["vectors"], clipline.embed(clips, modalities="R"))

    assert "has no GPU; use --device cpu" in run(*call, "--device", "cuda", status=2).stderr
    # Ray takes a node's word for its GPUs. Only this node's store can show the work, since only it claims one.
    add("third", f"--address={address}", f"--node-ip-address={THIRD}", "--num-cpus=2", "--num-gpus=1")
    done = run("embed", broken, *clips, "--modalities", "R", "--out", tmp_path / "g.npz", "--ray", address, status=1)
    assert f"error: {broken}: not a video" in done.stderr
    assert len(list(tmp_path.glob("third/features/*"))) == len(clips)
    np.testing.assert_array_equal(np.load(tmp_path / "g.npz")["vectors"], np.load(tmp_path / "e.npz")["vectors"])
