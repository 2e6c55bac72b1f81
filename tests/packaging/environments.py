"""Virtual environments outside the checkout, as a user would make them."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Environment:
    def __init__(self, folder, python):
        self.folder = folder
        self.run(python, "-m", "venv", folder / "venv")

    def run(self, *command, check=True):
        """The output of a command, for which nothing of the checkout is on a search path."""
        variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        variables["PATH"] = f"{self.folder}/venv/bin{os.pathsep}{variables['PATH']}"
        result = subprocess.run(
            command, cwd=self.folder, env=variables, text=True, capture_output=True
        )
        assert result.returncode == 0 or not check, (result.stdout + result.stderr)[-20_000:]
        return result.stdout

    def install(self, *arguments, check=True):
        self.run("pip", "install", "--no-compile", *arguments, check=check)

    def evaluate(self, expression):
        return self.run("python", "-c", f"import mxnet as mx; print({expression})").strip()
