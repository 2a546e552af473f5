"""Every reading of the density, under each combination of the open choices."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

from surrevo.errors import check_choice, check_count
from surrevo.studies.surrogate.choices import GRID, Choices
from surrevo.studies.surrogate.settings import SurrogateStudy
from surrevo.surrogate import ALL_MODES

DEFAULT_MODES = {
    name: mode for name, mode in ALL_MODES.items() if name not in ("standard", "interval")
}


@dataclass(frozen=True)
class Readings:
    """Additional studies: every reading and the main study's modes, under each of `GRID`.

    Attributes:
        targets: The number of targets in each.
        thin: Run each target in only one encoding.
        without: Modes to exclude.
    """

    targets: int = 5
    _: KW_ONLY
    thin: bool = False
    without: Sequence[str] = ()

    def plan_studies(self, study: SurrogateStudy) -> dict[Choices, SurrogateStudy]:
        """Return the variant of `study` for each combination of the choices.

        Raises:
            InputError: If `targets` is not a count, or `without` has "predicted" or a bad name.
        """
        modes = DEFAULT_MODES | study.fitness_modes
        for name in self.without:
            check_choice("a mode to leave out", name, [m for m in modes if m != "predicted"])
        included = {name: mode for name, mode in modes.items() if name not in self.without}
        base_study = replace(
            study,
            modes=included,
            targets=check_count("the readings' targets", self.targets),
            mode_targets={},
            thinned=list(included) if self.thin else (),
        )
        return {choices: replace(base_study, **choices._asdict()) for choices in GRID}
