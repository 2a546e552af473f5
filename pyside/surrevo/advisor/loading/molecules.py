"""Morgan fingerprints of molecules, computed with RDKit."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy from rdkit import Chem, rdBase
lazy from rdkit.Chem import rdFingerprintGenerator

from surrevo.errors import InputError
from surrevo.objective import Array

MAX_SMILES_LENGTH = 2_000
NO_MOLECULE = "none"
"""The text that stands for the empty molecule, as in a run without a ligand."""


def compute_fingerprints(smiles: Mapping[Any, Any]) -> Array:
    """Compute Morgan count fingerprints of radius 2. Unlike bits, they distinguish homologues.

    Args:
        smiles: The SMILES string of each level.

    Returns:
        The counts, shape (len(smiles), 2048).

    Raises:
        InputError: If RDKit is not installed, or a SMILES string is blank or invalid.
    """
    if not find_spec("rdkit"):
        raise InputError(
            "a 'smiles' column needs RDKit: install surrevo with its 'chem' extra",
            option="properties",
        )
    generator = rdFingerprintGenerator.GetMorganGenerator(2, fpSize=2048, includeChirality=True)
    molecules = [_parse_smiles(level, text) for level, text in smiles.items()]
    return np.array([*map(generator.GetCountFingerprintAsNumPy, molecules)], dtype=float)


def _parse_smiles(level: Any, text: Any) -> Chem.Mol:
    if not isinstance(text, str) or not text:
        raise InputError(
            f"{level!r} has no SMILES; write {NO_MOLECULE!r} if it stands for no substance",
            option="properties",
            value=level,
        )
    if text.casefold() == NO_MOLECULE:
        return Chem.MolFromSmiles("")
    # RDKit stops at whitespace and at some non-ASCII characters, so it reads "CC O" as ethane.
    is_well_formed = re.fullmatch(r"[!-~]+", text) and len(text) <= MAX_SMILES_LENGTH
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(text) if is_well_formed else None
    if molecule is None:
        raise InputError(
            f"{level!r} has {text[:60]!r}, which is no valid SMILES",
            option="properties",
            value=text,
        )
    return molecule
