import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_fit_under_too_low_a_memory_limit_stops_with_one_message(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{n % 7},{n % 2}\n" for n in range(60)))
    line = 'ulimit -v 1000000 && exec "$0" -m missfit fit t.csv --target y --out model'
    done = subprocess.run(
        ["sh", "-c", line, sys.executable], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "1,000,000 kB" in message
    assert "ulimit -v 2000000" in message


def test_running_out_of_memory_is_one_message(missfit, monkeypatch):
    def exhaust():
        raise MemoryError

    monkeypatch.setattr("missfit.study.config.scaffold.init_study", exhaust)
    ran = missfit("init")
    assert ran.code == 2
    assert "Out of memory" in ran.err
