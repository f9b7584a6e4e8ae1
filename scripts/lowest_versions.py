"""Prints pip constraints that pin each runtime dependency to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["postgres"], *extras["server"]):
    print(re.sub(r"(\[.*\])?>=([\d.]+).*", r"==\2", requirement))
