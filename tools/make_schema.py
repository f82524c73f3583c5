"""Writes docs/events.schema.json from the event types.

usage: python -m tools.make_schema
"""

import json
from pathlib import Path
from typing import Any

import msgspec

from edgeidx.events import AnyEvent

TARGET = Path(__file__).parents[1] / "docs" / "events.schema.json"


def schema() -> dict[str, Any]:
    generated = msgspec.json.schema(AnyEvent)
    for definition in generated["$defs"].values():  # the daemon leaves no field out, whatever its default in Python
        definition["required"] = list(definition["properties"])
        for field in definition["properties"].values():
            field.pop("default", None)
    generated["$defs"]["Replay"]["properties"]["events"]["items"] = {"$ref": "#"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "An edgeidx event", **generated}


if __name__ == "__main__":
    TARGET.write_text(json.dumps(schema(), indent=1) + "\n", encoding="utf-8")
