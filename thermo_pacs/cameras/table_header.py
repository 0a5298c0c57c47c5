"""The unit that the text around a table's numbers names."""

import re
from collections.abc import Iterable

from thermo_pacs.cameras.options import Unit
from thermo_pacs.cameras.units import unit_named

_UNIT = re.compile(
    r"""(?P<number>(?<![a-z\d])\d+\s*)?(?P<unit>
        [°º˚]\s?[CFK](?![a-z]) | [℃℉]
      | (?<![a-z])(?: deg(?:rees?)?[\s._]*[CFK] | celsius | centigrade | fahrenheit | kelvin )(?![a-z])
      | [(\[][CFK][)\]]
      | (?<![a-z])(?:units?|scale|temp(?:erature)?s?(?:\ in)?|einheit|unité|unidad)[\W_]{1,5}(?P<letter>[CFK])(?![a-z:])
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Lines about the camera's settings, whose unit need not be that of the pixels.
_SETTING = re.compile(r"refl|atmos|ambient|room|background|optic|window|sensor|housing|range", re.IGNORECASE)


def units_in(lines: Iterable[str]) -> tuple[Unit | None, Unit | None]:
    """The unit stated for the table itself, and the unit of other temperatures in the text. None unless unanimous."""
    stated, others = set[Unit | None](), set[Unit | None]()
    for line in lines:
        for found in _UNIT.finditer(line[:1000]):
            aside = found["number"] or _SETTING.search(line[: found.start()])
            (others if aside else stated).add(unit_named(found["letter"] or found["unit"]))
    return stated.pop() if len(stated) == 1 else None, others.pop() if len(others) == 1 else None
