"""Run the worked missions of docs/robots.md, and keep their pictures: python benchmarks/draw_missions.py"""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"

if __name__ == "__main__":
    blocks = re.findall(r"^```python\n(.*?)^```", (DOCS / "robots.md").read_text("utf-8"), re.M | re.S)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec("\n".join(blocks), {})
        for picture in Path().glob("*.png"):
            shutil.copy(picture, DOCS / "images")
