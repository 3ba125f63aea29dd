"""Which paths may be written."""

from pathlib import Path

from clipline.errors import SettingError


def check_free(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise SettingError(f"{target} already exists; choose another name, or replace it with --overwrite")
