import os
import subprocess
import sys

import pytest

PROGRAM = """
import os
from gpstudy.study.errors import exit_on_error
from gpstudy.study.forking import parallel_map

with exit_on_error(), parallel_map(2, "math") as each:
    print(list(each(abs, [-1, 2, -3])), flush=True)
    list(each(os._exit, [1]))
"""


@pytest.mark.parametrize("name", ["", "t" * 110], ids=["usual", "too long for a socket"])
def test_a_map_keeps_its_order_and_names_a_lost_process_under_any_temporary_folder(tmp_path, name):
    (tmp_path / name).mkdir(exist_ok=True)
    variables = os.environ | {"TMPDIR": str(tmp_path / name)} if name else None
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "[1, 2, 3]\n")
    assert done.stderr.startswith("error: a process was killed")
