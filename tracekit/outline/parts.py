"""The nodes of an outline."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["heading", "paragraph", "item", "row", "code", "comment"]


@dataclass(eq=False)
class Part:
    kind: Kind
    text: str  # with wrapped lines joined and no emphasis; of a line of code, its comment
    first: int  # the index of its first line
    last: int
    parent: "Part | None" = field(default=None, repr=False)
    children: list["Part"] = field(default_factory=list)
    code: str = ""  # a fence's line without its comment; of a drawn tree of files, the path
    cells: tuple[tuple[str, str], ...] = ()  # a row's, each with its column's header
    is_ticked: bool | None = None  # True when it opens with ✅, and False with ❌

    def above(self) -> list["Part"]:
        """The parts that introduce it, the nearest first, as far as its heading."""
        if self.parent is None:
            return []
        return [self.parent] if self.parent.kind == "heading" else [self.parent, *self.parent.above()]

    def below(self) -> Iterator["Part"]:
        for child in self.children:
            yield child
            yield from child.below()
