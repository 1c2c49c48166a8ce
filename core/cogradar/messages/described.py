"""Models whose `help()` lists their fields."""

import inspect
import textwrap
from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

_HEADING = "Fields:"


class Described(BaseModel):
    """Each field's description is written once, for the JSON schema, and joins the docstring."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **keys: Any) -> None:
        lines = [
            textwrap.fill(f"{name}: {field.description or ''}", 92, subsequent_indent="    ")
            for name, field in cls.model_fields.items()
        ]
        fields = textwrap.indent("\n".join(lines), "    ")
        cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{_HEADING}\n{fields}".lstrip()

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> JsonSchemaValue:
        """A schema lists the fields itself."""
        schema = handler(core_schema)
        own = handler.resolve_ref_schema(schema)
        if summary := own.pop("description", "").partition(_HEADING)[0].strip():
            own["description"] = summary
        return schema
