import re
from pathlib import Path

import gpstudy

PAGE = (Path(__file__).parent.parent / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_examples_run():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)), names)
    low, high = names["rate"].interval()
    assert low < -2 < high


def test_every_public_name_is_described():
    assert [name for name in gpstudy.__all__ if not re.search(rf"\b{name}\b", PAGE)] == []
