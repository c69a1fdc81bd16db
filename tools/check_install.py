"""Install Holdwater in an empty environment outside the checkout, and run it there.

Usage: python tools/check_install.py [wheel] [sdist] [git] [lower-bounds]

The first three run the tutorial. `lower-bounds` pins each dependency to the oldest version that
pyproject.toml allows and runs the tests. `git` installs the last commit.
"""

import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]


def check(way: str, folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)

    def run(program: str, *arguments: object, cwd: Path = folder) -> None:
        subprocess.run([folder / "env/bin" / program, *map(str, arguments)], cwd=cwd, check=True)

    if way == "lower-bounds":
        needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        run(
            "pip",
            "install",
            "-q",
            f"{ROOT}[dev,catboost,serve,xgboost]",
            *(need.replace(">=", "==") for need in needs),
        )
        run("pytest", "-q", "--numprocesses", "auto", cwd=ROOT)
        return
    source: object = f"git+{ROOT.as_uri()}"
    if way != "git":
        run("pip", "install", "-q", "build")
        run("python", "-m", "build", f"--{way}", "--outdir", folder / "dist", ROOT)
        (source,) = (folder / "dist").iterdir()
    run("pip", "install", "-q", source, "plotnine")
    # Copies, so that nothing can come from the checkout and the page there is left as it is.
    for path in ("tools/manual.py", "docs/tutorial.md"):
        shutil.copy(ROOT / path, folder)
    run("python", "manual.py", "tutorial.md")
    if "It holds water" not in (folder / "tutorial.md").read_text(encoding="utf-8"):
        sys.exit(f"{way}: the tutorial's model does not hold water.")
    run("holdwater", "--version")


for way in sys.argv[1:]:
    with TemporaryDirectory() as scratch:
        check(way, Path(scratch))
    print(f"{way}: passed")
