"""Tell an MR sequence from its description or its file's name."""

import re

from core.io.series import Series

FLAIR, T2, T1_CONTRAST, T1 = TESTED = ("FLAIR", "T2", "T1 with contrast", "T1")
"""The sequences that the card has figures for, from the one that is outlined best."""

_PATTERNS = {
    "diffusion": r"dwi|dti|adc|diff|trace|\bb ?\d{1,4}\b",
    "susceptibility": r"swi|swan|t2 ?\*|t2 ?star|hemo",
    "angiography": r"\b(tof|mra|mrv)|angio",
    "perfusion": r"perf|\b(asl|dsc|dce|bold)\b",
    "proton density": r"\bpdw?\b",
    T1: r"((?<![a-z])|(?<=[23]d))t1|mp ?rage|spgr|bravo",  # before FLAIR, since "T1 FLAIR" is weighted by T1
    FLAIR: r"flair|dark ?fluid",
    T2: r"((?<![a-z])|(?<=[23]d))t2",
}
_CONTRAST = r"t1w? ?(ce?|gd|km)\b|\+ ?c\b|\bc ?\+|\b(ce|gd|gad\w*|km|post\w*|contrast)\b"
_WITHOUT = r"\b(pre|non?|without|wo)( ?(contrast|gad\w*|gd|ce))\b"


def sequence_in(text: str) -> str | None:
    """The sequence that some words name, if any."""
    words = re.sub(r"[^a-z0-9+*]+", " ", text.lower())
    found = next((name for name, pattern in _PATTERNS.items() if re.search(pattern, words)), None)
    return T1_CONTRAST if found == T1 and re.search(_CONTRAST, re.sub(_WITHOUT, "", words)) else found


def sequence_of(series: Series) -> str | None:
    """A series' sequence. It changes the words around an opinion, and never the opinion."""
    return sequence_in(f"{series.label} {series.acquisition.series}") or sequence_in(series.name)


def without_sequence(name: str) -> str:
    """A file's name without the words that name its sequence."""
    return " ".join(word for word in re.split(r"[^a-z0-9]+", name.lower()) if not sequence_in(word))


def rank(sequence: str | None) -> int:
    """0 for the sequence that is outlined best."""
    return TESTED.index(sequence) if sequence in TESTED else len(TESTED)
