"""What the tests share."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GENERATED = ROOT / "generated"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is missing")


needs_arm = needs("arm-none-eabi-gcc")
