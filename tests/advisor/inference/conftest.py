import numpy as np
import pandas as pd
import pytest

from surrevo import draft
from surrevo.advisor.inference.statuses import infer_dataset
from surrevo.advisor.table import read_table


class TableHelper:
    """Generates tables with uninformative headings, and runs inference on them."""

    @staticmethod
    def compute_true_outcome(table):
        """Return the noise-free outcome. Its maximum is 80, at a=100 and b=40."""
        return 20 + 60 * np.exp(-(((table.a - 100) / 45) ** 2) - ((table.b - 40) / 40) ** 2)

    def make_table(self, row_count=40, seed=0, noise_std=1.0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "a": rng.uniform(40, 140, row_count).round(),
                "b": rng.uniform(5, 90, row_count).round(1),
            }
        )
        return table.assign(
            y=(self.compute_true_outcome(table) + rng.normal(0, noise_std, row_count)).round(1)
        )

    @staticmethod
    def infer_setup(table, **options):
        return draft(table, **{"maximize": "y", **options})

    def load_dataset(self, table, **options):
        """Return the dataset, using the default answer to each question."""
        return infer_dataset(read_table(table), self.infer_setup(table, **options))

    def get_default_answers(self, table, **options):
        return {
            question.subject: question.drafted
            for question in self.infer_setup(table, **options).questions
        }

    def get_dropped_rows(self, table, **options):
        """Return the 0-based indices of the rows whose outcome is not used."""
        trial_numbers = self.load_dataset(table, **options).get_observations("y").trial_numbers
        return sorted(set(range(len(table))) - {row - 1 for row in trial_numbers})


@pytest.fixture(scope="session")
def tables():
    return TableHelper()
