"""Cache keys, the same as those of Flyte's executor so that its entries stay hits. Pure."""

import base64
import hashlib
import math
from collections.abc import Collection, Mapping

from flyteidl2.core.identifier_pb2 import Identifier
from flyteidl2.core.literals_pb2 import Literal, LiteralCollection, LiteralMap
from flyteidl2.core.tasks_pb2 import TaskTemplate
from google.protobuf.message import Message

from trimtab.controllers.flyte.encoding import as_json


def cache_key(template: TaskTemplate, inputs: LiteralMap, version: str) -> str:
    sides = template.interface.inputs, template.interface.outputs
    signature = (_url_safe(_digest(side))[:8] for side in sides)
    values = hash_of_inputs(inputs, template.metadata.cache_ignore_input_vars)
    return "-".join([hash_of_id(template.id), *signature, values, version])


def hash_of_id(id: Identifier) -> str:
    versionless = Identifier(
        resource_type=id.resource_type,
        org=id.org,
        project=id.project,
        domain=id.domain,
        name=id.name,
    )
    return base64.b64encode(_digest(versionless)).decode()


def hash_of_inputs(inputs: LiteralMap, ignored: Collection[str] = ()) -> str:
    heeded = {name: value for name, value in inputs.literals.items() if name not in ignored}
    return _url_safe(_digest(_hashables(heeded)))


def _hashables(literals: Mapping[str, Literal]) -> LiteralMap:
    return LiteralMap(literals={name: _hashable(each) for name, each in literals.items()})


def _hashable(literal: Literal) -> Literal:
    """A value that brings its own hash is known by that alone."""
    if literal.hash:
        return Literal(hash=literal.hash)
    if literal.HasField("collection"):
        items = map(_hashable, literal.collection.literals)
        return Literal(collection=LiteralCollection(literals=items))
    return Literal(map=_hashables(literal.map.literals)) if literal.HasField("map") else literal


def _url_safe(digest: bytes) -> str:
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _digest(message: Message) -> bytes:
    return _object_hash(as_json(message))


def _object_hash(value: object) -> bytes:
    """Ben Laurie's objecthash, in the form for JSON, where every number is a float."""
    match value:
        case str():
            tagged = b"u" + value.encode()
        case bool():
            tagged = b"b1" if value else b"b0"
        case int() | float():
            tagged = b"f" + _binary_notation(value).encode()
        case list():
            tagged = b"l" + b"".join(map(_object_hash, value))
        case dict():
            pairs = (_object_hash(key) + _object_hash(item) for key, item in value.items())
            tagged = b"d" + b"".join(sorted(pairs))
        case _:
            tagged = b"n"
    return hashlib.sha256(tagged).digest()


def _binary_notation(number: float) -> str:
    """The sign, the exponent, and the bits of a mantissa that lies in (0.5, 1]."""
    if number == 0:
        return "+0:"
    mantissa, exponent = math.frexp(abs(number))
    sign, numerator = "-" if number < 0 else "+", mantissa.as_integer_ratio()[0]
    return f"{sign}{exponent - 1}:1" if mantissa == 0.5 else f"{sign}{exponent}:0{numerator:b}"
