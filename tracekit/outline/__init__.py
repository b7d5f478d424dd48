"""A Markdown file as a tree in which each part lies under the words that introduce it.

This is not CommonMark's tree. There "Before committing:" and the list after it are neighbours, and here the list
belongs to that line. Lines are scanned once, and no input is an error.
"""

from tracekit.outline.parts import Part
from tracekit.outline.scanner import outline

__all__ = ["Part", "outline"]
