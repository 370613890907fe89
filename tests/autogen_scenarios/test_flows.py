import pytest
from teams import text_of

from groupchat import Agent, ConfigError, GroupChat
from groupchat.strategies import MaxTurns, Only, Rule, Rules

from .players import order, players, stored


def flow(text, says=None, **options):
    """`A>BC` fans out, `B&C>D` joins, `B|C>D` follows either and `A>B?x` needs an x. `_` starts."""
    rules = []
    for step in text.split():
        step, _, word = step.partition("?")
        after, then = step.split(">")
        names = ["user" if name == "_" else name for name in after if name not in "&|"]
        joins = {"after_all" if "&" in after else "after": names}
        rules.append(Rule([*then], matches=word or None, **joins))
    options.setdefault("names", sorted(set(filter(str.isupper, text))))
    return players(says=says, selection=Rules(*rules, graph=True), **options)


@pytest.mark.parametrize(
    ("text", "says", "expected"),
    [
        # Same: digraph_group_chat_sequential_execution graph_builder_sequential_execution
        # Same: cycle_detection_no_cycle validate_graph_success build_graph_validation
        ("A>B B>C", {}, "ABC"),
        # Same: digraph_group_chat_parallel_fanout graph_builder_fan_out build_fan_out
        ("A>BC", {}, "ABC"),
        # Same: graph_with_multiple_paths
        ("A>BC B&C>D", {}, "ABCD"),
        # Same: digraph_group_chat_parallel_join_all build_parallel_join
        ("_>AB A&B>C", {}, "ABC"),
        # Same: digraph_group_chat_parallel_join_any digraph_group_chat_parallel_join_any_1
        # Same: digraph_group_chat_chained_parallel_join_any
        ("_>AB A|B>C", {}, "ABC"),
        ("A>BC B|C>D D>E", {}, "ABCDE"),
        # Same: digraph_group_chat_multiple_start_nodes digraph_group_chat_disconnected_graph
        ("_>AB", {}, "AB"),
        ("_>AC A>B C>D", {}, "ACBD"),
        # Same: set_entry_point
        ("_>B B>A", {}, "BA"),
        # Same: digraph_group_chat_conditional_branch graph_builder_conditional_execution
        # Same: condition_edge_execution add_conditional_edges
        ("A>B?yes A>C?no", {"A": ["yes"]}, "AB"),
        ("A>B?yes A>C?no", {"A": ["no"]}, "AC"),
        # Same: digraph_group_chat_multiple_conditional
        ("A>B?red A>C?green A>D?blue", {"A": ["green"]}, "AC"),
        # Same: digraph_group_chat_loop_with_exit_condition build_conditional_loop
        # Same: cycle_detection_with_exit_condition cycle_detection_cleanup_bug
        ("A>B B>C?out B>A?again", {"B": ["again", "again", "out"]}, "ABABABC"),
        ("_>AC A>B B>A?again C>D D>C?again", {"D": ["again", "out"]}, "ACBDCD"),
        # Same: digraph_group_chat_loop_with_self_cycle
        ("A>B B>C?out B>B?again", {"B": ["again", "again", "out"]}, "ABBBC"),
        # Same: digraph_group_chat_loop_with_two_cycles
        ("A>BC B&C>O O>X?x O>Y?y O>E?out X|Y>O", {"O": ["x", "y", "out"]}, "ABCOXOYOE"),
        # Differs: validate_graph_mixed_conditions different_activation_groups_detection
        ("A>B?yes A>C", {"A": ["no"]}, "AC"),
        ("A>BC B&C>D?yes B|C>E", {}, "ABCE"),
        # Differs: invalid_graph_no_start_node validate_graph_missing_start_node
        ("A>B B>A?again", {}, "AB"),
    ],
)
def test_a_graph_is_followed_to_its_end(text, says, expected):
    result = flow(text, says).run("Go.")
    assert (order(result), result.stop.reason) == (expected, "graph_end")


# Same: cycle_detection_without_exit_condition invalid_graph_no_leaf_node
# Same: validate_graph_missing_leaf_node invalid_digraph_manager_cycle_without_termination
@pytest.mark.parametrize("text", ["_>AD A>B B>C C>A D>E", "A>B B>C C>A", "A>B B>C C>B", "A>B B>A"])
def test_an_endless_loop_is_refused(text):
    with pytest.raises(ConfigError, match="no way out"):
        flow(text)


# Same: digraph_group_chat_callable_condition builder_with_lambda_condition
@pytest.mark.parametrize(("text", "expected"), [("A long reply.", "AB"), ("Short.", "AC")])
def test_a_function_chooses_the_branch(text, expected):
    long = Rule("B", after="A", when=lambda state: len(state.last.text) > 10)
    chat = players(says={"A": [text]}, selection=Rules(long, Rule("C", after="A"), graph=True))
    assert order(chat.run("Go.")) == expected


# Same: digraph_group_chat_multiple_task_execution
def test_each_task_goes_through_the_whole_graph():
    chat = flow("A>B B>C")
    assert order(chat.run("More.", resume=chat.run("Go."))) == "ABCABC"


# Same: graph_flow_stateful_pause_and_resume_with_termination
# Differs: digraph_group_chat_resume_with_termination_condition
@pytest.mark.parametrize("rule", [lambda state: state.last.speaker == "B", MaxTurns(2)])
def test_a_graph_that_a_rule_stopped_goes_on_without_the_rule(rule):
    first = stored(flow("A>B B>C", termination=rule).run("Go."))
    assert (order(first), order(flow("A>B B>C").run(resume=first))) == ("AB", "ABC")


# Same: message_filter_agent_empty_filter_blocks_all digraph_group_chat
# Same: message_filter_agent_with_position_none_gets_all
# Same: message_filter_agent_in_digraph_group_chat message_filter_agent_loop_graph_visibility
@pytest.mark.parametrize(
    ("view", "seen"),
    [
        (lambda messages, agent: [], []),
        (Only("user"), ["Go."]),
        (Only("B"), ["Go.", "again", "out"]),
        (lambda messages, agent: [messages[0], messages[-1]], ["Go.", "out"]),
    ],
)
def test_an_agent_in_a_graph_sees_what_its_view_leaves(view, seen):
    names = ["A", "B", Agent("C", view=view)]
    chat = flow("A>B B>C?out B>A", {"B": ["again", "out"]}, names=names)
    chat.run("Go.")
    prompt = text_of(chat.model.requests[-1]).split()
    assert [word for word in ("Go.", "Fine.", "again", "out") if word in prompt] == seen


# Differs: serialization graph_flow_serialize_deserialize
def test_a_graph_is_read_from_a_file(tmp_path):
    rules = "{rules: {graph: true, rules: [{after: A, then: B, matches: Fine}]}}"
    (tmp_path / "team.yaml").write_text(f"agents: [{{name: A}}, {{name: B}}]\nselection: {rules}")
    selection = GroupChat.from_file(tmp_path / "team.yaml").selection
    assert order(players("AB", selection=selection).run("Go.")) == "AB"


# Differs: create_digraph get_parents get_start_nodes get_leaf_nodes add_node add_edge
def test_the_routes_stand_in_for_a_graph_object():
    chat = flow("A>BC B&C>D")
    assert set(chat.selection.routes(chat)) == {
        ("user", "A", ""),
        ("A", ("B", "C"), ""),
        (("B", "C"), ("D",), ""),
        ("D", "user", ""),
    }
