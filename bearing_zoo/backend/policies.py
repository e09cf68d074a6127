"""The names of the precision policies."""

from typing import Literal

Precision = Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"]
