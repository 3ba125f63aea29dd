"""The experiments of the paper's Tables 3 to 8, with the figures that it reports for them on LSMDC."""

from collections.abc import Iterator
from dataclasses import dataclass

from clipline.nn.encoder import Encoding
from clipline.ordering.model import Sampling


@dataclass(frozen=True)
class Variant:
    modalities: str = "API"
    encoding: Encoding = "cbp"
    sampling: Sampling = "last"
    segments: int = 3
    negatives: bool = False


@dataclass(frozen=True)
class Experiment:
    row: str
    column: str
    variant: Variant
    paper: float
    split: str = "validation"
    size: int | None = None  # only the scenes of so many clips


@dataclass(frozen=True)
class Claim:
    """The paper finds that one setting does better than another."""

    text: str
    better: Variant
    worse: Variant


CLAIMS = [
    Claim("last segments over first", Variant(), Variant(sampling="first")),
    Claim("three segments over one", Variant(), Variant(segments=1)),
    Claim("TCBP over CBP", Variant(encoding="tcbp"), Variant()),
    Claim("TCBP over the mean", Variant(encoding="tcbp"), Variant(encoding="mean")),
    Claim("negatives over none, with CBP", Variant(negatives=True), Variant()),
    Claim("negatives over none, with TCBP", Variant(encoding="tcbp", negatives=True), Variant(encoding="tcbp")),
]

SAMPLINGS: tuple[Sampling, ...] = ("first", "last", "random")
BY_SAMPLING = {
    ("validation", "A"): (22.90, 57.97, 57.21),
    ("validation", "P"): (26.40, 76.35, 73.93),
    ("validation", "I"): (22.42, 77.32, 74.57),
    ("validation", "R"): (39.13, 28.08, 26.90),
    ("validation", "S"): (23.79, 22.74, 21.70),
    ("validation", "PI"): (30.16, 79.65, 71.86),
    ("validation", "API"): (24.56, 78.70, 73.15),
    ("validation", "APIS"): (21.47, 77.39, 71.33),
    ("validation", "APIR"): (17.04, 77.24, 46.92),
    ("test", "PI"): (34.10, 81.13, 79.39),
    ("test", "API"): (39.13, 85.06, 84.57),
    ("test", "APIS"): (38.41, 83.24, 82.11),
    ("test", "APIR"): (25.01, 82.48, 79.38),
}
BY_SIZE = {
    "PI": (96.86, 60.38, 91.13, 22.00, 1.96, 79.65),
    "API": (95.51, 56.14, 87.19, 31.00, 31.37, 78.70),
    "APIS": (98.28, 54.01, 76.34, 16.45, 25.13, 77.39),
    "APIR": (100, 42.58, 88.18, 40.00, 0.0, 77.24),
}
BY_SEGMENTS = {
    "PI": (71.14, 77.30, 79.65),
    "API": (54.88, 77.92, 78.70),
    "APIS": (53.48, 76.19, 77.39),
    "APIR": (71.08, 77.19, 77.24),
}
CBP_AND_TCBP: dict[tuple[str, Encoding], tuple[float, ...]] = {
    ("validation", "cbp"): (54.87, 77.92, 78.70),
    ("validation", "tcbp"): (54.87, 78.13, 79.43),
    ("test", "cbp"): (68.65, 84.69, 85.06),
    ("test", "tcbp"): (68.65, 85.26, 86.23),
}
BY_ENCODING: dict[Encoding, tuple[float, float]] = {
    "concat": (19.78, 37.17),
    "mean": (66.59, 69.58),
    "netvlad": (68.11, 83.79),
    "cbp": (78.70, 85.06),
    "tcbp": (79.43, 86.23),
}
WITH_NEGATIVES: dict[Encoding, tuple[float, float]] = {
    "netvlad": (71.21, 84.99),
    "cbp": (84.59, 88.95),
    "tcbp": (83.18, 89.19),
}


def _on_both_splits(encoding: Encoding, negatives: bool) -> Iterator[Experiment]:
    figures = (WITH_NEGATIVES if negatives else BY_ENCODING)[encoding]
    row, variant = encoding + " with negatives" * negatives, Variant(encoding=encoding, negatives=negatives)
    return (
        Experiment(row, split, variant, paper, split)
        for split, paper in zip(("validation", "test"), figures, strict=True)
    )


TABLES: dict[int, tuple[str, list[Experiment]]] = {
    3: (
        "Modalities and sampling, with CBP",
        [
            Experiment(f"{split} {modalities}", sampling, Variant(modalities, sampling=sampling), paper, split)
            for (split, modalities), figures in BY_SAMPLING.items()
            for sampling, paper in zip(SAMPLINGS, figures, strict=True)
        ],
    ),
    4: (
        "Clips in a scene, with CBP, on validation",
        [
            Experiment(modalities, str(size or "all"), Variant(modalities), paper, size=size)
            for modalities, figures in BY_SIZE.items()
            for size, paper in zip((2, 3, 4, 5, 6, None), figures, strict=True)
        ],
    ),
    5: (
        "Segments, with CBP, on validation",
        [
            Experiment(modalities, f"t = {t}", Variant(modalities, segments=t), paper)
            for modalities, figures in BY_SEGMENTS.items()
            for t, paper in enumerate(figures, start=1)
        ],
    ),
    6: (
        "CBP and TCBP, on API",
        [
            Experiment(f"{split} {encoding}", f"t = {t}", Variant(encoding=encoding, segments=t), paper, split)
            for (split, encoding), figures in CBP_AND_TCBP.items()
            for t, paper in enumerate(figures, start=1)
        ],
    ),
    7: ("Encodings, on API", [cell for encoding in BY_ENCODING for cell in _on_both_splits(encoding, False)]),
    8: (
        "Negatives, on API",
        [
            cell
            for encoding in WITH_NEGATIVES
            for negatives in (False, True)
            for cell in _on_both_splits(encoding, negatives)
        ],
    ),
}
