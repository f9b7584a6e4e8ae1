"""Prompeter installs beside frameworks that cap their dependencies. Run with `make test-peers`."""

import json
import subprocess
import sys

import pytest

from tests.helpers import ROOT

pytestmark = [pytest.mark.peers, pytest.mark.timeout(900)]


def resolved(*requirements):
    command = [sys.executable, "-m", "pip", "install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-"]
    report = json.loads(subprocess.run([*command, *requirements], capture_output=True, check=True).stdout)
    return {each["metadata"]["name"].lower(): each["metadata"]["version"] for each in report["install"]}


@pytest.mark.parametrize("framework", ["semantic-kernel==1.45.*", "crewai==1.15.*"])
def test_no_package_of_a_framework_is_forced_to_another_version(framework):
    assert resolved(framework).items() <= resolved(framework, f"{ROOT}[postgres]").items()
