"""What can be checked without booting a machine. `make test-systemd` does the rest."""

import os
import shutil
import subprocess
import tomllib

import pytest
import soundfile
from harness import ROOT, lacking

from edgeidx.cli import main
from edgeidx.config import places


def test_the_unit_is_rated_2_or_lower():
    if not shutil.which("systemd-analyze"):
        lacking("needs Debian's systemd")
    rate = ["systemd-analyze", "security", "--offline=true", "--threshold=20", ROOT / "systemd/edgeidx.service"]
    assert subprocess.run(rate, capture_output=True).returncode == 0


def test_all_that_the_installer_fetches_has_an_upper_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["large"]
    assert [each for each in requirements if "<" not in each] == []


def test_under_another_python_the_launcher_stops_for_good_and_gives_the_command():
    launcher = (ROOT / "installer/launcher.sh").read_text().replace("@PYTHON@", "/usr/bin/python3.0")
    result = subprocess.run(["sh", "-c", launcher], capture_output=True, text=True)
    assert result.returncode == 78
    assert "Run: sudo /opt/edgeidx/current/source/install.sh" in result.stderr


def test_on_32_bit_arm_the_installer_says_why_not(tmp_path):
    """Only the fake is on the path, so the script could do nothing else."""
    (tmp_path / "dpkg").write_text("#!/bin/sh\necho armhf")
    (tmp_path / "dpkg").chmod(0o755)
    for tool in ("dirname", "readlink"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    command = [shutil.which("bash"), ROOT / "install.sh"]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 1
    assert "armhf" in result.stderr
    assert "has no 32-bit build" in result.stderr


@pytest.mark.parametrize("installed", [True, False])
def test_commands_find_the_services_config_and_voices(tmp_path, monkeypatch, demo, installed):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(places, "SERVICE_STATE", tmp_path / "service")
    places.SYSTEM_CONFIG.touch()
    if installed:
        places.SERVICE_STATE.mkdir()
    soundfile.write(tmp_path / "a.wav", demo[:96000], 16000)
    assert main(["enroll", "First", str(tmp_path / "a.wav")]) == 0
    [voice] = tmp_path.rglob("*.voice")
    assert voice.parent == tmp_path / ("service/voices" if installed else "data/edgeidx/voices")
