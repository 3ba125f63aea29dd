"""Which sound track of one clip carries on which of another."""

from collections.abc import Sequence

from clipline.joining.part import Part

# ISO 639-2 has two codes for these languages. Matroska uses the first, and MP4 the second.
TWIN_CODES = dict(
    pair.split(":")
    for pair in """alb:sqi arm:hye baq:eus bur:mya chi:zho cze:ces dut:nld fre:fra geo:kat ger:deu
    gre:ell ice:isl mac:mkd mao:mri may:msa per:fas rum:ron slo:slk tib:bod wel:cym""".split()
)
UNKNOWN = "und"


def match_tracks(parts: Sequence[Part]) -> None:
    """Numbers each part's sound tracks as the joined video does: by language, and otherwise by position."""
    if all(len(part.tracks) <= 1 for part in parts):
        return  # whatever they are labelled, two tracks that are each half silent would serve nobody
    languages: list[str] = []  # of the joined tracks
    for part in parts:
        places = _places(part, languages)
        part.tracks = {places[number]: track for number, track in part.tracks.items()}
        part.sounds = {places[number]: span for number, span in part.sounds.items()}


def _places(part: Part, languages: list[str]) -> dict[int, int]:
    """The joined track for each of the part's own. `languages` gains those that are new."""
    spoken = {number: track.label.tags.get("language", UNKNOWN) for number, track in part.tracks.items()}
    spoken = {number: TWIN_CODES.get(code, code) for number, code in spoken.items()}
    places: dict[int, int] = {}

    def free() -> list[int]:
        return [place for place in range(len(languages)) if place not in places.values()]

    for number, language in spoken.items():
        if language != UNKNOWN and (same := [place for place in free() if languages[place] == language]):
            places[number] = same[0]
    for number, language in spoken.items():
        if number in places:
            continue
        fitting = [place for place in free() if UNKNOWN in (language, languages[place])]
        if not fitting:
            fitting = [len(languages)]
            languages.append(UNKNOWN)
        places[number] = fitting[0]
        if language != UNKNOWN:
            languages[fitting[0]] = language
    return places
