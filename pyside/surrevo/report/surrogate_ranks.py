"""The report's blocks on Friedman's test and Holm's post-hoc comparisons."""

from collections.abc import Iterator

from surrevo.report.page import Table, Text
lazy from surrevo.studies.surrogate import FriedmanTest

MIN_SETUPS = 10
"""With fewer setups, the text warns that the asymptotic p-values are inaccurate."""


def build_friedman_blocks(test: FriedmanTest) -> Iterator[Text | Table]:
    yield Text(describe_friedman_test(test))
    yield Table(
        test.holm.drop(columns="control"),
        "Modes are ranked by mean true error within each setup; 1 is best. z is below 0 for a mode "
        "that ranks better than the control, p is two-sided, and p_holm is adjusted by Holm's "
        "procedure. Setups share their surrogates and targets, so they are not independent.",
    )


def describe_friedman_test(test: FriedmanTest) -> str:
    text = (
        f"Friedman's test of {', '.join(test.modes)}, on the setups that all of them share "
        f"(n = {test.setups:,}): chi-square = {test.chi_square:.4g}, {_format_p(test.p)}"
    )
    if test.setups > 1:
        f, p = test.iman_davenport, test.iman_davenport_p
        text += f"; Iman-Davenport F = {f:.4g}, {_format_p(p)}"
    if test.setups < MIN_SETUPS:
        text += f". With fewer than {MIN_SETUPS} setups the p-values are inaccurate"
    return f"{text}. The post-hoc control is {test.control}."


def _format_p(p: float) -> str:
    return f"p = {p:.3g}" if p else "p < 1e-300"
