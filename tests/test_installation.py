"""The package as users install it, away from the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.support.needs import ROOT, program


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(900)
def test_the_demo_runs_from_a_wheel_and_from_a_git_url_without_torch(tmp_path):
    git, clone, scripts = program("git"), tmp_path / "clone", tmp_path / "venv/bin"
    for name in ("thermo_pacs", "monai_bundles"):
        shutil.copytree(ROOT / name, clone / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
        run(git, *step.split(), cwd=clone)
    run(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=clone)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)

    for source in (wheel, f"git+{clone.as_uri()}"):
        run(scripts / "pip", "install", "--no-compile", "-c", ROOT / "requirements.lock", source, cwd=tmp_path)
        assert "torch" not in run(scripts / "pip", "freeze", cwd=tmp_path)
        assert "Flagged: the left foot" in run(scripts / "thermo-pacs", "demo", cwd=tmp_path)
        training = subprocess.run([scripts / "thermo-pacs", "evaluate", "--data", "."], capture_output=True, text=True)
        assert 'pip install ".[train]"' in training.stderr
        run(scripts / "pip", "uninstall", "--yes", "thermo-pacs", cwd=tmp_path)


def test_help_loads_no_heavy_library():
    code = "import sys, thermo_pacs.cli.main; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code, cwd=ROOT).split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydicom", "cv2", "onnxruntime", "torch", "sqlalchemy", "dbos"}


def test_onnxruntime_is_told_not_to_report_before_it_is_imported():
    code = "import os, sys, thermo_pacs; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert run(program("env"), "-u", "ORT_DISABLE_TELEMETRY", sys.executable, "-c", code, cwd=ROOT) == "1 False\n"
