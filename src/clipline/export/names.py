"""A recording's name as part of a file's name."""

RESERVED = '<>:"/\\|?*'  # by one file system or another
MAX_BYTES = 120  # of the 255 that a whole name may have


def safe_name(name: str) -> str:
    """It always follows `recording-01 `, so it cannot hide a file or spell a device's name."""
    letters = (letter if letter.isprintable() and letter not in RESERVED else " " for letter in name)
    words = " ".join("".join(letters).split())
    return words.encode()[:MAX_BYTES].decode(errors="ignore").strip(". ")
