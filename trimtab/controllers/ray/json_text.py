"""JSON in a text field."""

import json


def parse_amounts(text: str) -> dict[str, float] | None:
    """Ray's custom resources, a JSON object of numbers, if that is what the text is."""
    try:
        amounts = json.loads(text)
        json.dumps(amounts, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    numeric = isinstance(amounts, dict) and all(type(n) in (int, float) for n in amounts.values())
    return amounts if numeric else None


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)
