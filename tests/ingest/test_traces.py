"""A run read back from the store."""

from builders import Claude

from tracekit.store.traces import read_traces


def test_what_is_unread_is_empty_and_the_rest_is_whole(workspace, tmp_path):
    log = Claude().user("列出文件\nplease").bash("ls", "cart.py").say("One file.").write(tmp_path / "s1.jsonl")
    workspace.ingest([log])
    with workspace.read() as store:
        (whole,), (lean,) = read_traces(store), read_traces(store, unread=["tool_call", "shares"], results=False)

    def texts(trace):
        return [block.text for block in trace.blocks if block.kind in ("prompt", "tool_result", "reply")]

    assert texts(whole) == ["列出文件\nplease", "cart.py", "One file."]
    assert texts(lean) == ["列出文件\nplease", "", "One file."]
    assert [bool(b.text) for trace in (whole, lean) for b in trace.blocks if b.kind == "tool_call"] == [True, False]
    assert [bool(call.shares) for trace in (whole, lean) for call in trace.calls] == [True, True, False, False]
    assert [action.command for call in lean.tool_calls for action in call.actions] == ["ls"]
    assert {record.file for record in (*lean.calls, *lean.events())} == {str(log)}
