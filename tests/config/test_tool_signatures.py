"""Tools as people write them: their parameters, and what they return."""

import functools
import json
import sqlite3
from collections import deque
from dataclasses import dataclass
from datetime import date
from enum import Enum
from itertools import count
from typing import Annotated, Generic, NotRequired, TypedDict, TypeVar, Unpack

import pytest
from pydantic import BaseModel, Field
from teams import calling, of, team

from groupchat import Agent, ToolContext, ToolResult, tool
from groupchat.strategies import MaxTurns


def outcome(function, /, **arguments):
    agent = Agent("Writer", tools=[tool(function, name="it")])
    chat = team([calling("it", **arguments), "Done."], [agent], termination=MaxTurns(1))
    return of(chat.run("Go.", deps="the deps"), ToolResult)[0]


def value(function, /, **arguments):
    result = outcome(function, **arguments)
    assert not result.is_error, result.text
    return json.loads(result.text)


def schema(function):
    return tool(function, name="it").spec.parameters


def in_the_default(euros: int = Field(gt=0, le=100, description="Whole euros")):
    return euros


def in_the_type(euros: Annotated[int, Field(gt=0, le=100, description="Whole euros")]):
    return euros


def in_both(euros: Annotated[int, "Whole euros", Field(gt=0)] = Field(le=100)):
    return euros


def in_the_docstring(euros: "int" = Field(..., gt=0, le=100), /) -> "Unknown":  # noqa: B008, F821
    """Refund.

    :param euros: Whole euros
    """
    return euros


@pytest.mark.parametrize("refund", [in_the_default, in_the_type, in_both, in_the_docstring])
def test_bounds_descriptions_and_required_reach_the_schema_and_are_enforced(refund):
    wanted = {"description": "Whole euros", "exclusiveMinimum": 0, "maximum": 100}

    assert schema(refund)["properties"] == {"euros": {**wanted, "type": "integer"}}
    assert (schema(refund)["required"], value(refund, euros=5)) == (["euros"], 5)
    assert "less than or equal to 100" in outcome(refund, euros=5000).text
    assert "euros: Field required" in outcome(refund).text


def test_defaults_and_aliases_in_a_field_are_used():
    def mail(
        copies: Annotated[int, Field(default=2)],
        sender: str = Field("us", alias="from"),
        tags: list[str] = Field(default_factory=list),  # noqa: B008
    ):
        return copies, sender, tags

    assert list(schema(mail)["properties"]) == ["copies", "from", "tags"]
    assert (value(mail), value(mail, **{"from": "me"})) == ([2, "us", []], [2, "me", []])


class Size(Enum):
    SMALL = "small"


class Order(BaseModel, strict=True):
    day: date
    size: Size
    box: tuple[int, int]


@dataclass
class Point:
    x: int


def test_a_strict_model_takes_dates_and_enums_as_json_has_them():
    def place(order: Order, at: Point):
        return order.day.year, order.size.name, at.x

    order = {"day": "2026-05-01", "size": "small", "box": [1, 2]}

    assert value(place, order=order, at={"x": "3"}) == [2026, "SMALL", 3]
    assert outcome(place, order={**order, "box": ["1", 2]}, at={"x": 3}).is_error


def test_starred_parameters_are_filled_and_checked():
    def total(first: int, /, second: int = 2, *rest: int, unit: str = "g", **more: float):
        return first, second, rest, unit, more

    assert value(total, first=1, rest=["3"], tax="0.5") == [1, 2, [3], "g", {"tax": 0.5}]
    assert schema(total)["additionalProperties"] == {"type": "number"}
    assert outcome(total, first=1, tax="high").is_error


def test_starred_parameters_may_be_typed_as_a_whole():
    def total(*rest: tuple[int, ...], **more: dict[str, int]):
        return rest, more

    assert value(total, rest=[1, 2], tax=3) == [[1, 2], {"tax": 3}]


class Options(TypedDict):
    city: str
    days: NotRequired[int]


def test_unpacked_keys_are_parameters():
    def weather(**options: Unpack[Options]):
        return options

    assert schema(weather)["required"] == ["city"]
    assert value(weather, city="Oslo") == {"city": "Oslo"}
    assert value(weather, city="Oslo", days="2") == {"city": "Oslo", "days": 2}


def test_further_arguments_cannot_set_what_the_program_has_set():
    def fetch(account: str, context: ToolContext, **filters: str):
        return account, context.deps, filters

    mine = functools.partial(fetch, account="mine")

    assert value(mine, year="2026") == ["mine", "the deps", {"year": "2026"}]
    assert outcome(mine, account="theirs").is_error and outcome(mine, context="x").is_error


class Doubler:
    async def __call__(self, n: "Annotated[int, Field(le=9)]"):
        return n * 2

    @functools.cache  # noqa: B019
    def cached(self, n: "Annotated[int, Field(le=9)]"):
        return n * 2


@pytest.mark.parametrize("double", [Doubler(), Doubler().__call__, Doubler().cached])
def test_objects_methods_and_wrapped_functions_are_tools(double):
    assert value(double, n="4") == 8 and outcome(double, n=10).is_error


def stand_in(module, name):
    class Context(Generic[TypeVar("T")]):
        pass

    Context.__module__, Context.__name__ = module, name
    return Context


def test_another_frameworks_context_is_supplied_and_not_asked_of_the_model():
    token = stand_in("autogen_core._cancellation_token", "CancellationToken")

    def everything(
        run: stand_in("pydantic_ai._run_context", "RunContext")[str],
        wrapper: stand_in("agents.run_context", "RunContextWrapper")[str],
        cancellation_token: token,
    ):
        return run.deps, wrapper.context, isinstance(cancellation_token, token)

    assert schema(everything)["properties"] == {}
    assert value(everything) == ["the deps", "the deps", True]


def pages(fail: bool):
    yield "one"
    if fail:
        raise OSError("page two is gone")
    yield {"page": 2}


async def streamed_pages(fail: bool):
    for page in pages(fail):
        yield page


async def returned_pages(fail: bool):
    return pages(fail)


@pytest.mark.parametrize("read", [pages, streamed_pages, returned_pages])
def test_a_generator_runs_to_its_end_or_to_its_exception(read):
    failed = outcome(read, fail=True)

    assert value(read, fail=False) == ["one", {"page": 2}]
    assert (failed.is_error, failed.text) == (True, "Error: OSError: page two is gone")


def test_what_a_generator_returns_comes_last():
    def work():
        yield "started"
        return "finished"

    assert value(work) == ["started", "finished"]


def test_an_endless_generator_is_stopped():
    async def forever():
        while True:
            yield 1

    assert all("100,000 items" in outcome(one).text for one in (forever, lambda: count()))


def test_database_rows_and_other_collections_arrive_as_data():
    def query():
        db = sqlite3.connect(":memory:")
        db.row_factory = sqlite3.Row
        try:
            return db.execute("SELECT 3 AS n").fetchall(), deque([1]), {"a": 1}.keys()
        finally:
            db.close()

    assert value(query) == [[{"n": 3}], [1], ["a"]]


def test_numpy_values_arrive_whole_and_typed():
    np = pytest.importorskip("numpy")
    day = np.datetime64("2026-05-01", "ns")

    text = outcome(lambda: {"n": np.int64(3), "ok": np.False_, "day": day}).text

    assert text == '{"n":3,"ok":false,"day":"2026-05-01T00:00:00.000000000"}'
    assert value(lambda: np.arange(2000)) == list(range(2000))


def test_a_table_arrives_whole_with_its_labels_and_gaps():
    pd = pytest.importorskip("pandas")
    days = pd.to_datetime(["2026-05-01", None])
    table = pd.DataFrame({"note": ["x" * 85, None], "n": [3, 4], "day": days})

    assert value(lambda: table) == [
        {"note": "x" * 85, "n": 3, "day": "2026-05-01T00:00:00"},
        {"note": None, "n": 4, "day": None},
    ]
    assert value(lambda: table.set_index("n")[["note"]])[1] == {"n": 4, "note": None}
    assert value(lambda: table[["n", "n"]]) == {"columns": ["n", "n"], "rows": [[3, 3], [4, 4]]}
    assert value(lambda: [{"day": pd.NaT, "n": pd.NA}]) == [{"day": None, "n": None}]
    assert value(lambda: table[["n"]].sum()) == {"n": 7}
    assert value(lambda: pd.Series(range(500))) == list(range(500))
