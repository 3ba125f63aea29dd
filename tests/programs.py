"""Gets ffmpeg and Chromium for the tests, unless they are on PATH. They go into .tools, so nothing needs root."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
BIN = TOOLS / "bin"

CONDA_INSTALL = """
import asyncio, sys
from rattler import VirtualPackage, install, solve
records = asyncio.run(solve(["conda-forge"], ["ffmpeg * gpl*"], virtual_packages=VirtualPackage.detect()))
asyncio.run(install(records, sys.argv[1], show_progress=False))
"""
PLAYWRIGHT_PATH = """
from playwright.sync_api import sync_playwright
with sync_playwright() as browsers:
    print(browsers.chromium.executable_path)
"""


def put_on_path():
    os.environ["PATH"] += os.pathsep + str(BIN)


def lacking(what):
    """Skips a test that this machine cannot run, except in CI."""
    import pytest

    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def write_launcher(name, program, **variables):
    settings = [f"{variable}={value}" for variable, value in variables.items()]
    BIN.mkdir(parents=True, exist_ok=True)
    (BIN / name).write_text(f'#!/bin/sh\nexec env {shlex.join([*settings, str(program)])} "$@"\n')
    (BIN / name).chmod(0o755)


def unpack_with_apt(package, programs):
    """The package and whatever it needs that the system lacks. `programs` says where each lies in the package."""
    root = TOOLS / package
    with tempfile.TemporaryDirectory() as scratch:
        for folder in "lists", "archives":
            Path(scratch, folder, "partial").mkdir(parents=True)
        apt = (
            "apt-get",
            "-qq",
            f"-oDir::State::Lists={scratch}/lists",
            f"-oDir::Cache={scratch}",
            "-oDebug::NoLocking=1",
        )
        # One source that is out of reach need not matter.
        subprocess.run([*apt, "update"], capture_output=True)
        call(*apt, "install", "--download-only", "--reinstall", "--no-install-recommends", package)
        root.mkdir(parents=True, exist_ok=True)
        for archive in Path(scratch).glob("archives/*.deb"):
            call("dpkg-deb", "--extract", archive, root)
    machine = sysconfig.get_config_var("MULTIARCH")
    folders = [f"lib/{machine}", *(f"usr/lib/{machine}/{name}" for name in ("", "blas", "lapack", "pulseaudio"))]
    libraries = os.pathsep.join(str(root / folder) for folder in folders)
    fonts = root / "fonts.conf"
    fonts.write_text(
        '<fontconfig><dir>/usr/share/fonts</dir><dir prefix="relative">usr/share/fonts</dir>'
        '<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>'
    )
    for name, place in programs.items():
        write_launcher(name, root / place, LD_LIBRARY_PATH=libraries, FONTCONFIG_FILE=fonts)


def ffmpeg_from_apt():
    unpack_with_apt("ffmpeg", {"ffmpeg": "usr/bin/ffmpeg", "ffprobe": "usr/bin/ffprobe"})


def ffmpeg_from_conda_forge():
    call(sys.executable, "-m", "pip", "install", "py-rattler")
    call(sys.executable, "-c", CONDA_INSTALL, TOOLS / "conda")
    for name in "ffmpeg", "ffprobe":
        write_launcher(name, TOOLS / "conda" / "bin" / name)


def chromium_from_apt():
    unpack_with_apt("chromium", {"chromium": "usr/lib/chromium/chromium"})


def chromium_from_playwright():
    call(sys.executable, "-m", "playwright", "install", "chromium")
    write_launcher("chromium", call(sys.executable, "-c", PLAYWRIGHT_PATH).strip())


def runs(name, version_option):
    return bool(shutil.which(name)) and subprocess.run([name, version_option], capture_output=True).returncode == 0


def provide(names, version_option, sources):
    """Whether the programs run, after trying as many sources as it takes."""

    def ready():
        return all(runs(name, version_option) for name in names)

    for source in sources:
        if ready():
            return True
        print(f"Getting {source.__name__.replace('_', ' ')}", flush=True)
        try:
            source()
        except subprocess.CalledProcessError as error:
            print(error.stderr.strip()[-500:], file=sys.stderr)
        except OSError as error:
            print(error, file=sys.stderr)
    return ready()


def main():
    put_on_path()
    if not provide(["ffmpeg", "ffprobe"], "-version", [ffmpeg_from_apt, ffmpeg_from_conda_forge]):
        sys.exit("ffmpeg could not be had; install it, and run the tests again")
    if not provide(["chromium"], "--version", [chromium_from_apt, chromium_from_playwright]):
        (BIN / "chromium").unlink(missing_ok=True)
        print("Chromium could not be had, so the browser tests cannot run", file=sys.stderr)


if __name__ == "__main__":
    main()
