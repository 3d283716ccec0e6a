import os
import subprocess
import sys

CALLEE = "from moodwire.numerics.kernels import kernel\n\n@kernel\ndef inner():\n    return {}\n"
CALLER = """from callee import inner
from moodwire.numerics.kernels import kernel

@kernel
def outer():
    return inner()

print(outer(), sum(outer.stats.cache_hits.values()))
"""


def test_a_cached_kernel_follows_a_change_in_one_that_it_calls_from_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def run():
        return subprocess.check_output([sys.executable, "-B", "-c", "import caller"], cwd=tmp_path).split()

    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run() == [b"1", b"0"]
    assert run() == [b"1", b"1"]
    (tmp_path / "callee.py").write_text(CALLEE.format(22))
    assert run() == [b"22", b"0"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(7))
    # A file in the folder's place stops root too, whom permissions would not.
    (tmp_path / "__pycache__").touch()
    environment = {name: os.environ[name] for name in os.environ.keys() & {"PATH", "PYTHONPATH"}}
    command = [sys.executable, "-c", "import callee; print(callee.inner())"]
    done = subprocess.run(command, cwd=tmp_path, env=environment | {"HOME": os.devnull}, capture_output=True)
    assert (done.stdout, b"NUMBA_CACHE_DIR" in done.stderr) == (b"7\n", True)
