"""Deferring imports that most commands do not use, to reduce start-up time."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import util

lazy import numpy as np

_LAZY_IMPORTERS = ("surrevo", "scipy")
"""Packages whose imports have no required side effects, unlike those of pandas and NumPy."""


@contextmanager
def defer_imports() -> Iterator[None]:
    """Make imports lazy (PEP 810) in surrevo and SciPy, and that of pandas' file formats."""
    mode, import_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(_is_deferred)
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)


def defer_numpy_tools() -> None:
    """Load `numpy.testing` and `numpy.f2py` lazily.

    SciPy's `from numpy import *` would otherwise import them, and pytest if it is installed.
    """
    for name in {"testing", "f2py"} - vars(np).keys():
        spec = util.find_spec(f"numpy.{name}")
        assert spec
        assert spec.loader
        spec.loader = util.LazyLoader(spec.loader)
        sys.modules[spec.name] = vars(np)[name] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)


def _is_deferred(importer: str | None, imported: str, _: tuple[str, ...] | None) -> bool:
    # Within `pandas.io`, circular imports depend on the eager order.
    is_reexport = importer == "pandas" and imported.startswith("pandas.io.")
    return is_reexport or (importer or "").partition(".")[0] in _LAZY_IMPORTERS
