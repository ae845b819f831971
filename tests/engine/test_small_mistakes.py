"""Small mistakes of users, programs and models, which must cost neither the run nor its money."""

COUNT = {"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "integer"}}}


def test_a_command_may_print_a_file_that_has_a_bom(engine):
    (engine.folder / "list.json").write_bytes(b"\xef\xbb\xbf[1]\r\n")
    cat = {"run": "cat list.json"}
    view = engine.run(
        {
            "nodes": [cat | {"node_id": "a"}, cat | {"node_id": "b", "output_schema": COUNT}],
            "result": "[nodes.a.lines, nodes.b]",
        }
    )
    assert view.result == [["[1]"], [1]]


def test_a_fan_out_over_a_skipped_node_is_told_a_fix_that_works(engine):
    def run(items):
        skipped = {"node_id": "a", "when": False, "value": [1]}
        return engine.run({"nodes": [skipped, {"node_id": "b", "for_each": items, "value": 1}]})

    assert "gave null. For a node that may be skipped, add `| coalesce([])`" in str(
        run("nodes.a").failures
    )
    assert run("nodes.a | coalesce([])").result == {"b": []}


def test_a_drawing_that_forgets_its_result_is_not_run_and_an_automatic_one_fits(engine):
    forgetful = {"edges": [], "manifest": {"nodes": [{"node_id": "costly", "agent": "Count."}]}}
    view = engine.run(
        {"nodes": [{"node_id": "a", "plan": "Count.", "output_schema": COUNT}]},
        script={"auto": True, "nodes": {"a/:draw": [{"answer": forgetful}]}},
    )
    assert (view.status, type(view.result["a"][0])) == ("done", int)
    assert "has no `result`" in engine.requests("a/:draw~2")[0]["text"]
    assert "a/costly" not in engine.asked()


def test_a_name_that_only_looks_like_a_nodes_says_so(lemon):
    nodes = [{"node_id": "\u00e9", "value": 1}, {"node_id": "b", "value": "nodes['e\u0301']"}]
    assert "encoded differently" in lemon.run({"nodes": nodes})["error"]
