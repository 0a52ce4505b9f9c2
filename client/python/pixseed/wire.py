"""The messages of pixseed.proto, from its compiled descriptor.

A packed column of fixed-width numbers is encoded as a `bytes` field is. The columns are redeclared as such, so that
numpy can take each whole. The classes live in a pool of their own, apart from any pixseed_pb2 of the caller's.
"""

from importlib import resources
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

VERSION = 1

_Field = descriptor_pb2.FieldDescriptorProto
_DTYPES = {_Field.TYPE_FLOAT: "<f4", _Field.TYPE_FIXED32: "<u4", _Field.TYPE_SFIXED32: "<i4"}
_schema = descriptor_pb2.FileDescriptorSet.FromString((resources.files("pixseed") / "schema.desc").read_bytes()).file[0]
_messages = {f".pixseed.{message.name}": message for message in _schema.message_type}


def _redeclare(table: Any) -> dict[str, "np.dtype[Any]"]:
    columns = {field.name: np.dtype(_DTYPES[field.type]) for field in table.field}
    for field in table.field:
        field.type, field.label = _Field.TYPE_BYTES, _Field.LABEL_OPTIONAL
    return columns


# The columns of each table, by the table's field in an Event.
TABLES = {field.name: _redeclare(_messages[field.type_name])
          for field in _messages[".pixseed.Event"].field if field.type == _Field.TYPE_MESSAGE}
# The names of each enum's values, in lower case as in the CSV files, and the reverse.
NAMES = {enum.name: {value.number: value.name.lower() for value in enum.value} for enum in _schema.enum_type}
NUMBERS = {enum: {name: number for number, name in names.items()} for enum, names in NAMES.items()}

_classes: dict[str, Any] = message_factory.GetMessages([_schema])
Request, Reply, Publication, Outcome = (_classes[f"pixseed.{name}"]
                                        for name in ("Request", "Reply", "Publication", "Outcome"))
