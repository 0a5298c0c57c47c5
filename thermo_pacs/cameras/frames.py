"""Which of several frames is analysed."""

from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.errors import InputError


def choose_frame(count: int, options: ReadOptions, first: int = 1) -> tuple[int, tuple[str, ...]]:
    """The frame's index from 0, and the note that names the rule. `first` is the first that holds a thermogram."""
    if count == 1:
        return 0, ()
    if options.frame is None:
        return first - 1, (f"Frame {first} of {count} was analysed: the rule is to take the first thermal frame.",)
    if options.frame > count:
        raise InputError(f"Frame {options.frame} was asked for, but the file has {count}.")
    return options.frame - 1, (f"Frame {options.frame} of {count} was analysed, as was asked.",)
