"""What can be checked without booting a machine. `make test-systemd` does the rest."""

import os
import shutil
import subprocess

import pytest
import soundfile
from conftest import lacking
from harness import ROOT

from edgeidx.cli import main
from edgeidx.config import places


def test_the_unit_is_rated_2_or_lower():
    if not shutil.which("systemd-analyze"):
        lacking("needs Debian's systemd")
    rate = ["systemd-analyze", "security", "--offline=true", "--threshold=20", ROOT / "systemd/edgeidx.service"]
    assert subprocess.run(rate, capture_output=True).returncode == 0


def test_on_32_bit_arm_the_installer_says_why_not(tmp_path):
    """Only the fake is on the path, so the script could do nothing else."""
    (tmp_path / "dpkg").write_text("#!/bin/sh\necho armhf")
    (tmp_path / "dpkg").chmod(0o755)
    for tool in ("dirname", "readlink"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    command = [shutil.which("bash"), ROOT / "install.sh"]
    result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (result.returncode, "armhf" in result.stderr, "has no 32-bit build" in result.stderr) == (1, True, True)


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
