import compileall
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import surrevo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and the tests' subprocesses would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    # As pip does for a wheel. With PYTHONDONTWRITEBYTECODE, each subprocess would compile it again.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(Path(surrevo.__file__).parent, quiet=2)


@pytest.fixture(scope="session")
def fuzz_parser():
    """Return a function that checks a parser on generated input, which it may accept or reject.

    `parse` may raise only `InputError`, and `check` must hold for each result. The fraction of
    accepted inputs must reach `min_accepted`, so a parser that rejects everything fails.
    """

    def run_examples(strategy, parse, check, *, min_accepted, max_examples=50):
        is_accepted = []

        @settings(max_examples=max_examples)
        @given(strategy)
        def run_example(example):
            try:
                result = parse(example)
            except surrevo.InputError:
                is_accepted.append(False)
            else:
                is_accepted.append(True)
                check(result)

        run_example()
        assert min_accepted <= np.mean(is_accepted) < 1

    return run_examples


@pytest.fixture(scope="session")
def jvm():
    """Start the JVM with Jenetics and SMILE, and return a function that loads a class by name."""
    from surrevo.jvm.runtime import load_java_class

    load_java_class("surrevo.Search")
    return load_java_class


@pytest.fixture
def run_python(tmp_path):
    """Return a function that runs `source` in a subprocess, asserts status 0 and returns stdout."""

    def run_script(source, **environment):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        process = subprocess.run(
            [sys.executable, script],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout.strip()

    return run_script


@pytest.fixture(scope="session")
def simulate(jvm):
    """Return a table factory: a uniform parameter per letter of `names`, and an outcome `y`."""

    def simulate_table(function, names="ab", rows=40, noise=0.0, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.random((rows, len(names))), columns=list(names))
        return frame.assign(y=function(frame) + rng.normal(0, noise, rows))

    return simulate_table


@pytest.fixture(scope="session")
def bowl(simulate):
    """50 trials of a noisy quadratic with its minimum at a = 0.3, b = 0.6 and c = 0.5."""
    return simulate(
        lambda frame: (frame.a - 0.3) ** 2 + (frame.b - 0.6) ** 2 + (frame.c - 0.5) ** 2,
        "abc",
        50,
        noise=0.01,
    )


@pytest.fixture(scope="session")
def bowl_model(bowl):
    """A model fitted to `bowl`."""
    return surrevo.fit(bowl, "y")


@pytest.fixture(scope="session")
def slope_model(simulate):
    """A model fitted to y = a + b without noise. The parameter c is irrelevant."""
    return surrevo.fit(simulate(lambda frame: frame.a + frame.b, "abc"), "y")
