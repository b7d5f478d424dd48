from tracekit.outline import outline


def tree(text):
    return [(part.kind, part.code or part.text, part.parent and part.parent.text) for part in outline(text.split("\n"))]


def test_a_list_belongs_to_a_line_that_ends_with_a_colon_and_else_to_its_heading():
    assert tree("# A\nSteps:\n\n- one\n  - two\n\nThat is all.\n- three\n## B\n# C") == [
        ("heading", "A", None),
        ("paragraph", "Steps:", "A"),
        ("item", "one", "Steps:"),
        ("item", "two", "one"),
        ("paragraph", "That is all.", "A"),
        ("item", "three", "A"),
        ("heading", "B", "A"),
        ("heading", "C", None),
    ]


def test_wrapped_lines_are_joined_and_short_lines_are_not():
    assert tree("> - **Keep** the\n>   *old* name\n\nbe brief\nbe kind") == [
        ("item", "Keep the old name", None),
        ("paragraph", "be brief", None),
        ("paragraph", "be kind", None),
    ]


def test_a_comment_in_a_fence_introduces_the_lines_up_to_the_next_gap():
    assert tree("Build it.\n```sh\n# first\n$ make  # slow\n\nls\n```\n```py\nx = 1\n```") == [
        ("paragraph", "Build it.", None),
        ("comment", "first", "Build it."),
        ("code", "make", "first"),
        ("code", "ls", "Build it."),
    ]


def test_a_drawn_tree_gives_paths():
    parts = outline(["```", "app/", "├── a/", "│   └── b.py  # old", "└── c.py", "```"])
    assert [(part.code, part.text) for part in parts[1:]] == [("a/", ""), ("a/b.py", "old"), ("c.py", "")]


def test_a_row_has_its_headers_and_a_bar_in_code_is_no_border():
    (row,) = outline(["| Do | Why |", "|:--|--|", "| `a | b` | **speed** |"])
    assert row.cells == (("Do", "`a | b`"), ("Why", "speed"))


def test_lists_nest_only_so_deep():
    parts = outline([" " * depth + "- a" for depth in range(2000)])
    assert len(parts) == 2000
    assert len(parts[-1].above()) == 12
