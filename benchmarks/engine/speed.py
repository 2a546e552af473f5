"""Measure surrevo's speed beside its baselines. Run it on an idle machine with two or more cores.

Needs the `bench` extra, and Linux to pin cores. Every ratio comes from one run of this command.
"""

import argparse
import platform
from pkgutil import resolve_name

import numpy as np
from threadpoolctl import threadpool_info

# By name, so that the processes which measure memory do not import every baseline.
PARTS = {
    "scaling": "benchmarks.engine.scaling:measure_scaling",
    "cores": "benchmarks.engine.processes:measure_parallel_speedup",
    "startup": "benchmarks.engine.processes:measure_startup",
    "memory": "benchmarks.engine.processes:measure_memory_growth",
    "java": "benchmarks.engine.baselines:compare_with_java",
    "limit": "benchmarks.engine.limits:measure_limits",
    "vectorised": "benchmarks.engine.baselines:compare_with_vectorised_java",
    "pymoo": "benchmarks.engine.baselines:compare_with_pymoo",
    "predict": "benchmarks.engine.baselines:compare_with_scikit_learn",
    "minimize": "benchmarks.engine.baselines:compare_with_other_optimisers",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    print(f"{platform.platform()}, Python {platform.python_version()}")
    print(f"NumPy {np.__version__}, with BLAS kernels for {', '.join(kernels)}")
    for name in names:
        part = resolve_name(PARTS[name])
        print(f"\n{name}: {part.__doc__}")
        print(part().to_string(index=False, float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    main()
