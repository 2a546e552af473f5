"""Recognise the notations in which letter case distinguishes the levels of a column."""

import re
from collections import Counter
from collections.abc import Collection

_PATTERN_CODE = re.compile(r"[-+−–\daA]{2,}")
_SIGN = re.compile(r"[-+−–]")
_SMILES = re.compile(r"(?:Cl|Br|[BCNOPSFIbcnops]|\[[^\[\]\s]+\]|[-=#/\\().%>\d])+")
_SMILES_STRUCTURE = re.compile(r"[A-Za-z][(=#]|\[|[A-Za-z]\d[A-Za-z]{2}")


def are_design_patterns(texts: Collection[str]) -> bool:
    """Return whether `texts` have one symbol for each factor of a design, as "+-0" and "a00"."""
    return (
        len({*map(len, texts)}) == 1
        and all(map(_PATTERN_CODE.fullmatch, texts))
        and any("+" in text for text in texts)
        and any(len(_SIGN.findall(text)) > 1 for text in texts)
    )


def are_smiles(texts: Collection[str]) -> bool:
    """Return whether most of `texts` are SMILES strings, and one has a ring, branch or bond."""
    matches = [text for text in texts if _SMILES.fullmatch(text) and _has_closed_rings(text)]
    return 2 * len(matches) > len(texts) and any(map(_SMILES_STRUCTURE.search, matches))


def _has_closed_rings(text: str) -> bool:
    digit_counts = Counter(re.findall(r"\d", re.sub(r"\[.*?\]", "", text)))
    return not any(count % 2 for count in digit_counts.values())
