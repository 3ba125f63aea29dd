"""Reading text in any encoding, and noticing a text that stands in for a file."""

from pathlib import Path

from clipline.errors import ClipError, SettingError, warn

SURE_ENCODING = 0.05  # whole files of Western subtitles reach little more
LFS_POINTER = b"version https://git-lfs"


def check_not_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise ClipError(path, "a Git LFS pointer stands in for the file; run `git lfs pull`")


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file with Unix line ends, in the named encoding or else in whichever it seems to be."""
    import chardet

    content = path.read_bytes()
    if encoding is None:
        usual = chardet.EncodingEra.MODERN_WEB
        guess = chardet.detect(content, encoding_era=usual, max_bytes=len(content) + 1, prefer_superset=True)
        if not (encoding := guess["encoding"]):
            raise ClipError(path, "not a text file; save it as UTF-8")
        if content and guess["confidence"] < SURE_ENCODING:
            warn(f"{path}: its encoding is unclear, and was taken for {encoding}; if that is wrong, save it as UTF-8")
    try:
        return content.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except LookupError:
        raise SettingError(f"unknown encoding {encoding!r}; give a name such as utf-8, cp1252 or shift-jis") from None
    except UnicodeError:
        raise ClipError(path, f"not in {encoding}; name its encoding, or save it as UTF-8") from None
