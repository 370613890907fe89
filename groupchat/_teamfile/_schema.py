"""The JSON Schema of a team file, made from the kinds that read one."""

from ._kinds import DEFINITIONS, Json
from ._team import TEAM, VERSION


def team_schema() -> Json:
    """For editors. It knows the built-ins, in snake case, and lets other strategies pass."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"groupchat team file, version {VERSION}",
        **TEAM.schema,
        "patternProperties": {"^(x-|\\$schema$)": {}},
        "$defs": {name: DEFINITIONS[name]().schema for name in sorted(DEFINITIONS)},
    }
