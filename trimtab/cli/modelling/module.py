"""The source of a module of models."""

from collections.abc import Iterator, Sequence

from pydantic.alias_generators import to_camel

from trimtab.cli.modelling.definitions import Definition, Schema, Subresources, Version
from trimtab.cli.modelling.spelling import class_name, docstring, field_name, literal
from trimtab.kube.models import Model, Resource
from trimtab.kube.objects import plural_of

_IMPORTS = {
    "typing": ["Annotated", "Any", "Literal"],
    "pydantic": ["Field"],
    "trimtab": ["JSON", "Column", "KeyedBy", "Model", "Resource", "Rule", "ScalePaths"],
}
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_BUILTINS = {*_SCALARS.values(), "list", "dict"}
_OF_EVERY_OBJECT = ("apiVersion", "kind", "metadata")


def module_for(definitions: Sequence[Definition]) -> str:
    module = _Module()
    names = [module.reserve(each.spec.names.kind) for each in definitions]
    for name, definition in zip(names, definitions, strict=True):
        module.add_resource(name, definition)
    return module.source()


class _Module:
    def __init__(self) -> None:
        self._classes: list[str] = []
        self._taken = {name for names in _IMPORTS.values() for name in names}
        self._used = {"Resource"}
        self._by_shape: dict[tuple[str, ...], str] = {}

    def reserve(self, words: str) -> str:
        name = class_name(words, self._taken)
        self._taken.add(name)
        return name

    def source(self) -> str:
        used = {m: [n for n in names if n in self._used] for m, names in _IMPORTS.items()}
        imports = [f"from {m} import {', '.join(names)}" for m, names in used.items() if names]
        head = "\n\n".join(['"""Made by `trimtab models`, and yours to edit."""', *imports])
        return "\n\n\n".join([head, *self._classes]) + "\n"

    def add_resource(self, name: str, definition: Definition) -> None:
        spec, version = definition
        root = version.schemas.root
        fields = {n: s for n, s in root.properties.items() if n not in _OF_EVERY_OBJECT}
        if root.keeps_unknown:
            anything = Schema(type="object", keeps_unknown=True)
            fields = {"spec": anything, "status": anything} | fields
        subresources = version.subresources or Subresources()
        options: dict[str, object] = {"group": spec.group, "version": version.name}
        for option, value, default in (
            ("kind", spec.names.kind, name),
            ("plural", spec.names.plural, plural_of(spec.names.kind)),
            ("namespaced", spec.scope == "Namespaced", True),
            ("open", root.keeps_unknown, False),
            ("status_subresource", "status" in subresources.model_fields_set, True),
        ):
            options |= {option: value} if value != default else {}
        body = [
            *self._declarations(definition),
            *self._paths(version),
            *self._fields(fields, root.required, name, {*dir(Resource), "kind", "metadata"}),
        ]
        bases = ", ".join(["Resource", *(f"{k}={literal(v)}" for k, v in options.items())])
        self._add_class(name, bases, root.description, body)

    def _declarations(self, definition: Definition) -> Iterator[str]:
        names, columns = definition.spec.names, definition.version.additional_printer_columns
        for attribute, values in (
            ("short_names", names.short_names),
            ("categories", names.categories),
        ):
            if values:
                yield f"{attribute} = ({', '.join(map(literal, values))},)"
        if columns:
            yield "columns = ("
            for each in columns:
                arguments = ", ".join(map(literal, (each.name, each.json_path, each.type)))
                wide = ", wide=True" if each.priority else ""
                yield f"    {self._use('Column')}({arguments}{wide}),"
            yield ")"

    def _paths(self, version: Version) -> Iterator[str]:
        """A model's paths must lead to its fields, while a CRD's may lead into an open object."""
        type_at = version.schemas.root.type_at
        if scale := version.subresources and version.subresources.scale:
            paths = [scale.spec_replicas_path, scale.status_replicas_path]
            paths += [scale.label_selector_path] if scale.label_selector_path else []
            arguments = ", ".join(map(literal, paths))
            if list(map(type_at, paths)) == ["integer", "integer", "string"][: len(paths)]:
                yield f"scale = {self._use('ScalePaths')}({arguments})"
            else:
                yield f"# Declare these fields, and then: scale = ScalePaths({arguments})"
        if selectable := [each.json_path for each in version.selectable_fields]:
            line = f"selectable_fields = ({', '.join(map(literal, selectable))},)"
            yield (
                line
                if all(map(type_at, selectable))
                else f"# Declare these fields, and then: {line}"
            )

    def _add_class(self, name: str, bases: str, description: str, body: Sequence[str]) -> None:
        about = docstring(description)
        lines = [*about, *([""] if about and body else []), *body]
        lines += ["pass"] if all(line.startswith("#") for line in lines) else []
        indented = (f"    {line}" if line else "" for line in lines)
        self._classes.append("\n".join([f"class {name}({bases}):", *indented]))

    def _fields(
        self, fields: dict[str, Schema], required: Sequence[str], parent: str, reserved: set[str]
    ) -> Iterator[str]:
        taken = reserved | _BUILTINS
        for name, schema in fields.items():
            attribute = field_name(name, taken)
            taken.add(attribute)
            words = f"{parent} {name}" if name in ("spec", "status") else name
            kind = self._type(schema, words)
            options = {} if to_camel(attribute) == name else {"alias": literal(name)}
            if schema.default is not None:
                options["default"] = literal(schema.default)
                if isinstance(schema.default, dict | list):
                    options["validate_default"] = "True"
            elif name not in required or schema.nullable:
                options["default"] = "None"
            if options.get("default") == "None" or schema.nullable:
                kind += " | None"
            yield f"{attribute}: {kind}{self._assignment(options)}"
            yield from docstring(schema.description)

    def _assignment(self, options: dict[str, str]) -> str:
        if list(options) == ["default"]:
            return f" = {options['default']}"
        return f" = {self._field(options)}" if options else ""

    def _field(self, options: dict[str, str]) -> str:
        return f"{self._use('Field')}({', '.join(f'{k}={v}' for k, v in options.items())})"

    def _type(self, schema: Schema, words: str) -> str:
        bare = self._bare_type(schema, words)
        limits = {name: literal(value) for name, value in _limits(schema).items()}
        marks = [self._field(limits)] if limits else []
        if schema.list_keys:
            marks.append(f"{self._use('KeyedBy')}({', '.join(map(literal, schema.list_keys))})")
        for each in schema.rules:
            message = each.message or f"failed rule: {' '.join(each.rule.split())}"
            marks.append(f"{self._use('Rule')}({literal(each.rule)}, {literal(message)})")
        return f"{self._use('Annotated')}[{', '.join([bare, *marks])}]" if marks else bare

    def _bare_type(self, schema: Schema, words: str) -> str:
        if schema.int_or_string:
            return "int | str"
        if schema.type in _SCALARS:
            choices = [each for each in schema.enum if isinstance(each, str | int)]
            if choices and len(choices) == len(schema.enum):
                return f"{self._use('Literal')}[{', '.join(map(literal, choices))}]"
            return _SCALARS[schema.type]
        if schema.type == "array":
            return f"list[{self._element(schema.items or Schema(), words)}]"
        if schema.type != "object":
            return self._use("Any")
        if isinstance(schema.additional_properties, Schema):
            return f"dict[str, {self._element(schema.additional_properties, words)}]"
        if schema.embedded or not schema.properties:
            return self._use("JSON")
        return self._model(schema, words)

    def _element(self, schema: Schema, words: str) -> str:
        return self._type(schema, f"{words} item") + (" | None" if schema.nullable else "")

    def _model(self, schema: Schema, words: str) -> str:
        """Parts of one shape share a class, which keeps a pod template from filling the file."""
        bases = self._use("Model") + (", open=True" if schema.keeps_unknown else "")
        body = list(self._fields(schema.properties, schema.required, words, set(dir(Model))))
        shape = (bases, *body)
        if shape not in self._by_shape:
            self._by_shape[shape] = self.reserve(words)
            self._add_class(self._by_shape[shape], bases, "", body)
        return self._by_shape[shape]

    def _use(self, name: str) -> str:
        self._used.add(name)
        return name


def _limits(schema: Schema) -> dict[str, object]:
    # Only the API server judges patterns: pydantic's dialect is not Go's.
    for_the_server = {"pattern": schema.pattern, "format": schema.format}
    limits: dict[str, object] = {
        "json_schema_extra": {k: v for k, v in for_the_server.items() if v} or None
    }
    if not (schema.enum or schema.int_or_string or schema.properties):
        limits |= {
            "gt" if schema.exclusive_minimum else "ge": schema.minimum,
            "lt" if schema.exclusive_maximum else "le": schema.maximum,
            "min_length": schema.min_length or schema.min_items or schema.min_properties,
            "max_length": schema.max_length or schema.max_items or schema.max_properties,
        }
    return {name: value for name, value in limits.items() if value is not None}
