"""schemathesis hooks: generated requests name real records, and no host but the test's own vendor.

KNOWN holds, as JSON, the vendor's URL under `url` and an id under each collection's name.
"""

import itertools
import json
import os
import re
from typing import Any

import schemathesis

KNOWN = json.loads(os.environ["KNOWN"])
TURNS = itertools.cycle([True, True, False])


def confined(value: Any) -> Any:
    """`value` with the vendor's URL in every field that the server could look up or dial."""
    if isinstance(value, list):
        return [confined(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {name: address(item) if is_address(name) else confined(item) for name, item in value.items()}


def is_address(name: object) -> bool:
    return bool(re.search("host|url|apidocument", re.sub("[^a-z]", "", str(name).lower())))


def address(value: Any) -> Any:
    if isinstance(value, list):
        return [KNOWN["url"] for _ in value]
    return value and KNOWN["url"]


def name_real_records(case: schemathesis.Case) -> None:
    collection = case.operation.path.split("/")[3]
    real = {"id": KNOWN.get(collection), "tool": KNOWN["tools"], "connectionId": KNOWN["connections"], "version": 1}
    for fields in (case.path_parameters, case.body):
        if isinstance(fields, dict):
            fields.update({name: value for name, value in real.items() if name in fields and value})


@schemathesis.hook
def before_call(_context: schemathesis.HookContext, case: schemathesis.Case, _options: dict[str, Any]) -> None:
    case.body = confined(case.body)
    # Revoked, the real records would refuse all that follows.
    if next(TURNS) and not case.operation.path.endswith("/revoke"):
        name_real_records(case)
