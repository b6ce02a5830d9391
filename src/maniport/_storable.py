"""The dataclasses that a saved model may hold. Their names and fields are part of the format."""

from typing import TypeVar

T = TypeVar("T", bound=type)

STORABLE: dict[str, type] = {}


def storable(cls: T) -> T:
    """Let `maniport.save` write a dataclass, and `maniport.load` rebuild it from its fields."""
    if STORABLE.get(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Two storable classes are named {cls.__name__}.")
    STORABLE[cls.__name__] = cls
    return cls
