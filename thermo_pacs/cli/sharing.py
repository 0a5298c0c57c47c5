"""Lets commands share a list of options, which Typer has no word for."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def with_options(*lists: Command) -> Callable[[Command], Command]:
    """Adds the parameters of each function in `lists` to a command, which finds their values in `context.params`."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True)

        @wraps(command)
        def run(**given: Any) -> None:
            command(**{name: given[name] for name in own.parameters})

        shared = [each for options in lists for each in inspect.signature(options, eval_str=True).parameters.values()]
        run.__signature__ = own.replace(parameters=[*own.parameters.values(), *shared])  # type: ignore[attr-defined]
        return run

    return decorate
