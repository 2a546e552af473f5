"""`Wording`: the terms in which a report refers to trials, candidates and options."""


class Wording:
    """The terms of a table's report, in which its sentences are written. A campaign has others."""

    trial_noun = "row"
    decimal = "."

    def reword(self, text: str) -> str:
        """Return a sentence or a formatted number in these terms. Apply it once only."""
        return text

    def label_candidate(self, index: int) -> str:
        """Return the heading of the candidate at `index`, such as "Recipe 1"."""
        return self.reword(f"Recipe {index + 1}")
