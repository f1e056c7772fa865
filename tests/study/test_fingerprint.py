import json
import shutil
import subprocess
import sys

from study.harness import ROOT

PRINT = """
import json
from gpstudy.measures import MEASURES
from gpstudy.study.fingerprint import measure_fingerprint
print(json.dumps({name: measure_fingerprint(measure) for name, measure in MEASURES.items()}))
"""


def test_a_measure_depends_on_another_only_if_it_imports_it(tmp_path):
    shutil.copytree(ROOT / "gpstudy", tmp_path / "gpstudy")

    def after(name, line="# edited"):
        with (tmp_path / "gpstudy" / name).open("a") as file:
            file.write(line + "\n")
        return json.loads(subprocess.check_output([sys.executable, "-c", PRINT], cwd=tmp_path))

    def changed(before, now):
        return {name for name in before if before[name] != now[name]}

    first = after("study/cube.py")
    assert changed(first, after("measures/trace.py")) == {"trace"}
    linked = after("measures/sequence.py", "from gpstudy.measures import (\n    trace,\n)")
    assert changed(linked, after("measures/trace.py")) == {"trace", "sequence"}
    assert changed(first, after("measures/base.py")) == set(first)
