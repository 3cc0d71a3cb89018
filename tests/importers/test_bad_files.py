"""Files that are damaged, too large or hostile get one line, and nothing in them runs."""

import io
import os
import pickle
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save
from support.frameworks import import_refusal, write_onnx
from tinyrl_gen.importers import read_model

WEIGHTS = {"fc.weight": np.arange(6, dtype=np.float32).reshape(2, 3)}


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def torch_file(offset=0, rows=2, stride=3):
    """WEIGHTS, as torch.save writes them."""
    storage = "(Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nI6\ntQ"
    tensor = f"ctorch._utils\n_rebuild_tensor_v2\n({storage}I{offset}\n(I{rows}\nI3\nt(I{stride}\nI1\nttR"
    return zipped({"m/data.pkl": f"(dVfc.weight\n{tensor}s.", "m/data/0": WEIGHTS["fc.weight"].tobytes()})


def written(content, folder):
    (path := folder / "model").write_bytes(content)
    return path


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize(
    ("function", "name"), [(os.system, "os.system"), (eval, "eval"), (subprocess.getoutput, "getoutput")]
)
def test_a_pickle_that_would_run_a_command_is_named(function, name, protocol, tmp_path):
    content = pickle.dumps({"weights": Call(function, f"echo > {tmp_path / 'ran'}")}, protocol)
    good = tmp_path / "good.pt"
    good.write_bytes(torch_file())
    for line in (
        import_refusal(written(zipped({"m/data.pkl": content}), tmp_path)),
        import_refusal(written(content, tmp_path)),
        import_refusal(good, normalize=tmp_path / "model"),
    ):
        assert "would call" in line
        assert name in line
    assert not (tmp_path / "ran").exists()


def test_any_other_call_is_inert(tmp_path):
    content = pickle.dumps(WEIGHTS | {"extra": Call(Path.touch, tmp_path / "ran")})
    assert read_model(written(content, tmp_path)).function.outputs == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89HDF\r\n", "export the model to ONNX"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a model"),
        (zipped({"notes.txt": "hello"}), "not a model"),
        (torch_file(offset=1), "beyond its storage"),
        (torch_file(stride=10**9), "beyond its storage"),
        (torch_file(stride=-3), "damaged"),
        (torch_file(rows=10**9, stride=0), "the limit is"),
        (b"\x80\x02)" + b"\x85" * 30_000 + b".", "nested too deeply"),
        (b"\x80\x02})" + b"2\x86" * 60 + b"Ns.", "nested too deeply"),
        (b"\x80\x02]q\0h\0a.", "nested over"),
        (b"\x80\x02Nr\xff\xff\xff\x7f.", "damaged"),
        (b"\x80\x04\x8e" + (2**40).to_bytes(8, "little"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(content, cause, tmp_path):
    assert cause in import_refusal(written(content, tmp_path))


def test_what_is_no_file(tmp_path):
    assert "folder" in import_refusal(tmp_path)
    assert "no such file" in import_refusal(tmp_path / "missing\n.zip")
    assert "not a model" in import_refusal(7)


def test_sizes_are_checked_before_reading(tmp_path):
    content = bytearray(torch_file())
    size = content.rindex(b"PK\x01\x02") + 24
    content[size : size + 4] = (10**9).to_bytes(4, "little")
    path = written(content, tmp_path)
    assert "the limit is 150,000,000" in import_refusal(path)
    os.truncate(path, 10**9)
    assert "the limit is 150,000,000" in import_refusal(path)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 3)))
    np.savez(tmp_path / "b.npz", **WEIGHTS)
    write_onnx(tmp_path / "c.onnx", (1, 2), [("MatMul", "x", np.ones((2, 3)))])
    for content in [*(path.read_bytes() for path in tmp_path.iterdir()), torch_file(), save(WEIGHTS)]:
        read_model(written(content, tmp_path))
        for length in range(len(content)):
            import_refusal(written(content[:length], tmp_path))
