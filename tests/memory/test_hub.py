import os
import subprocess
import sys

import pytest

from memory.hub import load_from_hub
from tests.process import ROOT

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(tmp_path))


@pytest.mark.parametrize("module", ["memory", "bot", "bot.media.parsers"])
def test_telemetry_is_off_before_any_library_that_reports_is_imported(module):
    program = f"""
import os, sys, {module}
assert not {{"onnxruntime", "huggingface_hub", "transformers"}} & sys.modules.keys()
os.system("printenv {" ".join(SWITCHES)}")"""
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=ROOT).split() == [b"1"] * 3


def test_the_hub_is_asked_only_at_the_first_load():
    assert [load_from_hub("a/model", lambda offline: offline) for _ in range(3)] == [False, True, True]


def test_a_download_that_failed_is_tried_again():
    def fail(_offline):
        raise OSError("cut off")

    with pytest.raises(OSError, match="cut off"):
        load_from_hub("a/model", fail)
    assert load_from_hub("a/model", lambda offline: offline) is False


def test_a_model_that_left_the_cache_is_downloaded_again():
    def load(offline):
        if offline:
            raise OSError("not in the cache")
        return "downloaded"

    assert [load_from_hub("a/model", load) for _ in range(2)] == ["downloaded", "downloaded"]
