"""Install surrevo in clean environments from the wheel, sdist and git URL, and smoke-test it.

It checks the last commit, and needs git, Maven and the `build` package. It takes some minutes,
so pytest does not collect it: run `python tests/check_install.py`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
SMALL_STUDY_FLAGS = (
    "--functions ackley --fits good --distributions uniform --rows 40 --generations 5"
)
ASK_TELL_SCRIPT = """
import numpy as np
import surrevo
from functions import compute_hartmann

optimizer = surrevo.Optimizer(minimize="loss", bounds={f"x{j}": (0, 1) for j in range(6)})
for _ in range(80):
    [trial] = optimizer.ask()
    optimizer.tell(trial, compute_hartmann(np.array([[*trial.params.values()]]))[0])
print(optimizer.trials["loss"].min())
"""


def run_process(*command, cwd, env=None):
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)


def run_checked(*command, cwd, env=None):
    process = run_process(*command, cwd=cwd, env=env)
    assert process.returncode == 0, f"{command}\n{process.stdout}\n{process.stderr}"
    return process.stdout


def build_env_without_java(venv_directory):
    """Return environment variables that hide Maven and Java: PATH has only `venv_directory`."""
    variables = {name: value for name, value in os.environ.items() if "JAVA" not in name}
    return variables | {"PATH": str(venv_directory / "bin")}


def check_installation(work_directory, name, requirement, needs_maven=False):
    venv_directory = work_directory / f"{name} env"
    run_checked(sys.executable, "-m", "venv", venv_directory, cwd=work_directory)
    isolated_env = build_env_without_java(venv_directory)
    install_command = (
        venv_directory / "bin/python",
        "-m",
        "pip",
        "install",
        "--no-compile",
        requirement,
    )
    run_checked(*install_command, cwd=work_directory, env=None if needs_maven else isolated_env)

    def run_surrevo(*arguments):
        return run_checked(
            venv_directory / "bin/surrevo", *arguments, cwd=venv_directory, env=isolated_env
        )

    assert "Setups won and lost" in run_surrevo(
        "reproduce", "surrogate", *SMALL_STUDY_FLAGS.split()
    )
    assert "bounds.csv" in run_surrevo("reproduce", "eda", "--dims", "2", "--taus", "0.5")
    assert "Passed" in run_surrevo("crosscheck", "--rows", "40", "--runs", "1")
    (table,) = (REPOSITORY_ROOT / "examples").glob("simulated_*.csv")
    assert "predicted" in run_surrevo("suggest", table, "--maximize=-1", "--report", "page.html")
    assert (venv_directory / "results/report.html").is_file()
    check_web_server(venv_directory, isolated_env)
    print(f"ok: {name}")
    return venv_directory


def check_readme_campaign(venv_directory):
    shutil.copytree(REPOSITORY_ROOT / "examples", venv_directory / "examples")
    readme = (REPOSITORY_ROOT / "README.md").read_text(encoding="utf-8")
    for line in re.findall(r"^(?:surrevo (?:design|suggest)|python examples/).*", readme, re.M):
        run_checked(
            *shlex.split(line, comments=True),
            cwd=venv_directory,
            env=build_env_without_java(venv_directory),
        )
    assert "yield" in (venv_directory / "next.csv").read_text(encoding="utf-8")
    print("ok: the README's campaign")


def check_ask_and_tell(venv_directory):
    shutil.copy(REPOSITORY_ROOT / "benchmarks/suggest/functions.py", venv_directory)
    output = run_checked(
        "python",
        "-c",
        ASK_TELL_SCRIPT,
        cwd=venv_directory,
        env=build_env_without_java(venv_directory),
    )
    # The second-best minimum is 0.12 above the best, and 80 random points end about 1.3 above it.
    assert float(output) < 0.3
    print(f"ok: 80 trials end {float(output):.2g} above the minimum of Hartmann 6")


def check_web_server(venv_directory, env):
    command = venv_directory / "bin/surrevo-app", "campaigns", "--no-browser"
    with subprocess.Popen(command, cwd=venv_directory, env=env, stdout=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[-1].decode()
            for path, expected_content in (
                ("", b"Start"),
                ("style.css", b"body"),
                ("static/js/requests.js", b"requestJson"),
                ("static/vendor/tabulator_esm.min.js", b"Tabulator"),
                ("plotly.js", b"plotly.js"),
            ):
                with build_opener(ProxyHandler({})).open(address + path) as response:
                    assert expected_content in response.read()
        finally:
            server.terminate()


def check_build_fails(checkout, message, env=None):
    process = run_process(sys.executable, "-m", "build", "--wheel", cwd=checkout, env=env)
    output = process.stdout + process.stderr
    assert process.returncode != 0, output
    assert message in output, output
    assert "Traceback" not in output, output
    print(f"ok: the build failed with '{message}'")


def main(work_directory):
    checkout = work_directory / "checkout"
    run_checked("git", "clone", REPOSITORY_ROOT, checkout, cwd=work_directory)
    run_checked(sys.executable, "-m", "build", "--outdir", work_directory, cwd=checkout)
    (wheel,), (sdist,) = work_directory.glob("*.whl"), work_directory.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert {"LICENSE", "NOTICE.md", "Apache-2.0.txt", "SLF4J-MIT.txt", "py.typed"} <= names
    assert not any(name.startswith("ecj") for name in names)

    venv_directory = check_installation(work_directory, "wheel", wheel)
    check_readme_campaign(venv_directory)
    check_ask_and_tell(venv_directory)
    check_installation(work_directory, "sdist", sdist)
    check_installation(work_directory, "git", f"git+{checkout.as_uri()}", needs_maven=True)

    check_build_fails(checkout, "needs Maven", build_env_without_java(venv_directory))
    checksum_path = checkout / "java-libs/jars.sha256"
    checksum_path.write_text("0" * 64 + checksum_path.read_text()[64:])
    check_build_fails(checkout, "does not match its sum")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="surrevo café ") as temporary_directory:
        main(Path(temporary_directory))
