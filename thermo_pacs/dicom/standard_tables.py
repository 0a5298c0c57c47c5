"""Has highdicom read its table of the standard's modules one module at a time. Its answers stay the same.

Parsed whole, the 22 MB file costs a quarter of a second and 110 MB, though our results need a hundredth of it.
This reaches into highdicom, whose version is therefore pinned, and a test holds the two tables to each other.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from highdicom import _standard_utils, base, base_content, image

TABLE = Path(_standard_utils.__file__).with_name("_standard") / "module_attribute_map.json"
_MODULE = re.compile(rb'\n  "([^"]+)": ')  # nothing else in the file is indented so little


class Modules(Mapping[str, Any]):
    def __init__(self) -> None:
        content = TABLE.read_bytes()
        found = [(match[1].decode(), match.start(), match.end()) for match in _MODULE.finditer(content)]
        ends = [*(start for _, start, _ in found[1:]), content.rindex(b"}")]
        self._spans = {name: (start, end) for (name, _, start), end in zip(found, ends, strict=True)}
        self._parsed: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._parsed:
            start, end = self._spans[name]
            with TABLE.open("rb") as file:
                file.seek(start)
                self._parsed[name] = json.loads(file.read(end - start).rstrip(b","))
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


def install() -> None:
    modules = cache(Modules)
    for user in (_standard_utils, base, image):
        vars(user)["get_module_attribute_map"] = modules
    # Each of these searches the table anew for every object that is built.
    vars(base)["is_attribute_in_iod"] = cache(_standard_utils.is_attribute_in_iod)
    vars(base_content)["does_iod_have_pixel_data"] = cache(_standard_utils.does_iod_have_pixel_data)
