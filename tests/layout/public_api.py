"""The public headers, and the functions that they declare."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = sorted((ROOT / "include/gpu-exec").glob("*.h"))


def functions_of(header: Path) -> list[str]:
    text = header.read_text(encoding="utf-8")
    return re.findall(r"^GX_API\b[^;(]*?(\w+)\(", text, flags=re.MULTILINE)
