"""Heuristics that classify a column by the words of its heading."""

import re
from functools import cache


@cache
def split_heading(heading: str) -> list[str]:
    """Return the case-folded words of `heading`, split at non-letters and camel case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading)
    return re.findall(r"[^\W\d_]+|#", spaced.casefold())


def _make_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FRACTION_WORDS = _make_word_set(
    "yield yld conversion conv selectivity purity ee efficiency pce recovery ausbeute rendement "
    "fraction probability"
)
_OUTCOME_WORDS = _FRACTION_WORDS - {"fraction", "probability"} | _make_word_set(
    "impurity impurities er dr ton tof strength hardness roughness score result response output "
    "outcome measured measurement measurements observed predicted std sd stdev stddev "
    "sem error err mean average avg titer titre biomass success feasible valid objective "
    "byproduct remaining final resposta"
)
_PARAMETER_WORDS = _make_word_set(
    "temp temperature time minutes hours duration pressure conc concentration loading load equiv "
    "equivalents eq dose amount speed rate flow feed ratio content age power setpoint "
    "solvent catalyst ligand base additive material method variety cultivar"
)
_FACTOR_WORDS = _make_word_set("factor input param parameter setting")
_PROPERTY_WORDS = _make_word_set(
    "viscosity density porosity modulus conductivity resistance solubility activity stability "
    "absorbance intensity area size diameter thickness height weight mass loss wear force energy "
    "cost quality defects elongation shrinkage moisture growth removal count index value y"
)
_BLOCK_WORDS = _make_word_set(
    "block blocks blk bloc bloco bloque rep reps replicate replication replica"
)
_POINT_TYPES = _make_word_set("pttype pointtype spacetype buildtype centerpt centrept centerpoint")
_METADATA_WORDS = _BLOCK_WORDS | _make_word_set(
    "batch lot round iteration iter generation campaign cycle day week year operator analyst "
    "subject plot subplot wholeplot row col column well plate position site order sequence seq "
    "trial run exp experiment test sample repeat repetition group set series seed fold priority "
    "status initial obs observation unit mainplot location loc tray vial shift judge panelist "
    "sheet file phase stage sampling bay rack rxn reaction "
    "ensaio ordem corrida parcela linha coluna repetição repeticao wiederholung"
)
_LABEL_WORDS = _make_word_set(
    "mix mixture formulation recipe sample specimen condition treatment trt design point source"
)
_IDENTIFIER_WORDS = _make_word_set("id no nr num number # index idx code name label")
_NON_FRACTION_WORDS = _make_word_set("strength stress point load mass g mg kg mmol mol mpa")


def is_outcome_heading(heading: str) -> bool:
    return not _OUTCOME_WORDS.isdisjoint(split_heading(heading))


def is_unambiguous_outcome_heading(heading: str) -> bool:
    """Return whether `heading` has an outcome word and no parameter or property word."""
    return is_outcome_heading(heading) and (_PARAMETER_WORDS | _PROPERTY_WORDS).isdisjoint(
        split_heading(heading)
    )


def is_parameter_heading(heading: str) -> bool:
    return not _PARAMETER_WORDS.isdisjoint(split_heading(heading)) and not is_outcome_heading(
        heading
    )


def is_factor_heading(heading: str) -> bool:
    """Return whether `heading` is a generic name for a parameter, such as "x1" or "factor B"."""
    words = split_heading(heading)
    return words == ["x"] or (not _FACTOR_WORDS.isdisjoint(words[:1]) and len(words) <= 2)


def is_property_heading(heading: str) -> bool:
    """Return whether `heading` names a property that is usually measured but may be controlled."""
    return not _PROPERTY_WORDS.isdisjoint(split_heading(heading))


def find_similar_headings(
    headings: list[str], outcomes: list[str], word_slice: slice = slice(1)
) -> set[str]:
    """Return the `headings` that share the word at `word_slice` with an outcome, as T1 and T2."""
    words = {word for outcome in outcomes for word in split_heading(outcome)[word_slice]}
    similar = {name for name in headings if words.intersection(split_heading(name)[word_slice])}
    # A word that nearly all headings share, as in x1, x2 and x3, is uninformative.
    return similar if len(similar) <= max(len(headings) - 2, 1) else set()


def is_point_type_heading(heading: str) -> bool:
    return "".join(split_heading(heading)) in _POINT_TYPES


def is_block_heading(heading: str) -> bool:
    """Return whether `heading` names a design's block or replicate."""
    return (
        len(words := {*split_heading(heading)} - _IDENTIFIER_WORDS) == 1 and words <= _BLOCK_WORDS
    )


def is_metadata_heading(heading: str) -> bool:
    return bool(words := split_heading(heading)) and {*words} <= _METADATA_WORDS | _IDENTIFIER_WORDS


def has_metadata_suffix(heading: str) -> bool:
    """Return whether the last word denotes metadata, as in "search round" but not "batch size"."""
    words = [word for word in split_heading(heading) if word not in _IDENTIFIER_WORDS]
    return not _METADATA_WORDS.isdisjoint(words[-1:]) and not is_parameter_heading(heading)


def is_identifier_heading(heading: str) -> bool:
    return {*split_heading(heading)} <= _IDENTIFIER_WORDS


def is_label_heading(heading: str) -> bool:
    return (
        bool(words := split_heading(heading))
        and {*words} <= _LABEL_WORDS | _METADATA_WORDS | _IDENTIFIER_WORDS
    )


def is_percent_heading(heading: str) -> bool:
    return "%" in heading or bool(
        {"pct", "percent", "percentage"}.intersection(split_heading(heading))
    )


def is_fraction_heading(heading: str) -> bool:
    """Return whether `heading` names a dimensionless fraction, such as a yield without a unit."""
    words = split_heading(heading)
    # "(g)" and "(MPa)" are units, but "(NMR)" and "(isolated)" are not.
    has_unit = re.search(r"/|[(\[](?![A-Z]{2,}\b)[^\W\d_]{1,3}\b", heading)
    return bool(_FRACTION_WORDS.intersection(words)) and not (
        has_unit or _NON_FRACTION_WORDS.intersection(words)
    )
