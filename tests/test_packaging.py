import configparser
import re
import shutil
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg")


def test_the_makefile_and_python_requires_admit_the_same_versions():
    versions = re.search(r"PYTHON_VERSIONS := (.*)", (ROOT / "Makefile").read_text())[1].split()
    specifier = SpecifierSet(SETUP["options"]["python_requires"])
    assert set(specifier.filter(f"3.{minor}" for minor in range(30))) == set(versions)


def test_make_refuses_an_unsupported_python_before_it_installs(tmp_path):
    for name in ("Makefile", "setup.cfg", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    interpreter = tmp_path / "python3.14"
    interpreter.write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = (3, 14, 0)\nexec(sys.argv[2])\n"
    )
    interpreter.chmod(0o755)
    command = ["make", "demo", f"PYTHON={interpreter}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2 and "PYTHON=python3.13" in result.stderr
    assert not (tmp_path / ".venv").exists()


def test_both_gpu_extras_install_one_cuda_version():
    tensorflow_versions = set(re.findall(r"nvidia-cudnn-cu(\d+)", " ".join(requires("tensorflow"))))
    jax_versions = set(re.findall(r"jax\[cuda(\d+)\]", SETUP["options.extras_require"]["stack-gpu"]))
    assert len(jax_versions) == 1 and tensorflow_versions <= jax_versions


def test_setup_lists_every_package():
    packages = {
        ".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("bearing_zoo/**/__init__.py")
    }
    assert set(SETUP["options"]["packages"].split()) == packages | {"bearing_zoo.experiments"}
