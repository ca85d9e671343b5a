"""Seeded random messages mean the same to Throng as to Google's library, in both directions."""

import math
import random
import struct
import subprocess

import pytest
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from harness import ROOT
from harness.scripts import one_task, script_errors

COUNT = 300
INTEGERS = {Field.CPPTYPE_INT32: (32, True), Field.CPPTYPE_INT64: (64, True),
            Field.CPPTYPE_UINT32: (32, False), Field.CPPTYPE_UINT64: (64, False)}
REALS = [0.0, 1.0, -2.5, 19.99, 1e30, 1e-40, math.inf, -math.inf, math.nan]

# Each case is { type, bytes, value }. The bytes must decode to the value, whose encoding is posted.
PRELUDE = """
    local api = throng.proto("features.pb")
    local function compare(actual, expected, path)
      if type(expected) == "table" and expected["as float"] then
        assert(throng.pack("f", actual) == throng.pack("f", expected["as float"])
               or actual ~= actual and expected["as float"] ~= expected["as float"], path)
        return expected["as float"]
      elseif type(expected) == "table" and type(actual) == "table" then
        for key in pairs(actual) do assert(expected[key] ~= nil, path .. "." .. tostring(key)) end
        for key, value in pairs(expected) do
          expected[key] = compare(rawget(actual, key), value, path .. "." .. tostring(key))
        end
      elseif actual ~= expected and (actual == actual or expected == expected) then
        error(path .. ": " .. tostring(actual) .. " ~= " .. tostring(expected))
      end
      return expected
    end
"""
TASK = """
    local encoded = {}
    for i, make in ipairs(require "cases") do
      local name, bytes, value = make()
      local decoded, problem = api:decode(name, bytes)
      assert(not problem, problem)
      value = compare(decoded, value, "case " .. i)
      encoded[i] = throng.pack("<s4", api:encode(name, value))
    end
    u:post("/", { body = table.concat(encoded) })
"""


@pytest.fixture
def types(throng):
    """The message classes by name, from the descriptor set that it leaves as features.pb."""
    path = throng.directory / "features.pb"
    subprocess.run(["protoc", "--include_imports", f"-o{path}", "features.proto"], check=True,
                   cwd=ROOT / "tests/fixtures/protobuf")
    files = descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
    backwards = descriptor_pb2.FileDescriptorSet(file=[*reversed(files), files[0]])
    path.write_bytes(backwards.SerializeToString())
    return message_factory.GetMessages(files)


def is_map(field):
    return field.message_type and field.message_type.GetOptions().map_entry


class Generator:
    def __init__(self, types, seed):
        self.types = types
        self.random = random.Random(seed)

    def scalar(self, field):
        pick = self.random
        if field.cpp_type in INTEGERS:
            bits, signed = INTEGERS[field.cpp_type]
            top = 2 ** (bits - signed) - 1
            size = pick.choice([0, top, min(top, 10 ** 14 - pick.randrange(2)),
                                pick.getrandbits(pick.randint(1, bits - signed))])
            return ~size if signed and pick.random() < 0.4 else size
        if field.enum_type:
            unknown = [99, -2 ** 31] if field.file.syntax == "proto3" else []
            return pick.choice([value.number for value in field.enum_type.values] + unknown)
        if field.type == Field.TYPE_BOOL:
            return pick.random() < 0.5
        length = pick.choice([0, 1, 5, 5, 126, 127, 128])
        if field.type == Field.TYPE_STRING:
            return "".join(pick.choices("ab \0\"é€😀", k=length))
        if field.type == Field.TYPE_BYTES:
            return pick.randbytes(20000 if pick.random() < 0.003 else length)
        return pick.choice([*REALS, pick.uniform(-1e6, 1e6), pick.random()])

    def fill_time(self, message, least, most):
        message.seconds = self.random.choice([0, least, most, self.random.randint(least, most)])
        nanos = self.random.choice([0, 5000000, 999999999, self.random.randrange(10 ** 6) * 1000])
        message.nanos = -nanos if message.DESCRIPTOR.name == "Duration" and message.seconds < 0 \
            else nanos

    def fill(self, message, depth=0):
        name, pick = message.DESCRIPTOR.full_name, self.random
        message.SetInParent()
        if name == "google.protobuf.Timestamp":
            self.fill_time(message, -62135596800, 253402300799)
        elif name == "google.protobuf.Duration":
            self.fill_time(message, -315576000000, 315576000000)
        elif name == "google.protobuf.Any":
            message.Pack(self.make(pick.choice(["features.Scalars", "google.protobuf.Duration"])))
        elif name == "google.protobuf.Value":
            field = pick.choice(message.DESCRIPTOR.fields)
            if field.enum_type:
                message.null_value = 0
            else:
                self.fill_field(message, field, depth)
        else:
            for field in message.DESCRIPTOR.fields:
                if field.label == Field.LABEL_REQUIRED or pick.random() < 0.6 - depth / 10:
                    self.fill_field(message, field, depth)
        return message

    def fill_field(self, message, field, depth):
        held = getattr(message, field.name)
        for _ in range(self.random.randrange(4) if field.label == Field.LABEL_REPEATED else 1):
            if is_map(field):
                key, value = field.message_type.fields
                if value.message_type:
                    self.fill(held[self.scalar(key)], depth + 1)
                else:
                    held[self.scalar(key)] = self.scalar(value)
            elif field.message_type:
                self.fill(held.add() if field.label == Field.LABEL_REPEATED else held, depth + 1)
            elif field.label == Field.LABEL_REPEATED:
                held.append(self.scalar(field))
            else:
                setattr(message, field.name, self.scalar(field))

    def make(self, name):
        return self.fill(self.types[name]())


def lua_string(data):
    return '"' + "".join(f"\\{byte}" for byte in data) + '"'


def lua_value(types, field, value):
    if field.message_type:
        return lua_message(types, value)
    if field.enum_type:
        names = [each.name for each in field.enum_type.values if each.number == value]
        return f'"{names[0]}"' if names else str(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f'json.decode "{value}"'
    if isinstance(value, float):
        text = {"inf": "1/0", "-inf": "-1/0", "nan": "0/0"}.get(repr(value), repr(value))
        return f'{{ ["as float"] = {text} }}' if field.type == Field.TYPE_FLOAT else text
    return lua_string(value.encode() if isinstance(value, str) else value)


def lua_field(types, field, value):
    if is_map(field):
        keys, values = field.message_type.fields
        return "{" + ",".join(f"[{lua_value(types, keys, key)}] = "
                              + lua_value(types, values, value[key]) for key in value) + "}"
    if field.label == Field.LABEL_REPEATED:
        return "json.array {" + ",".join(lua_value(types, field, each) for each in value) + "}"
    return lua_value(types, field, value)


def lua_message(types, message, extra=""):
    """The message as docs/grpc.md says that it decodes."""
    descriptor = message.DESCRIPTOR
    known = descriptor.name if descriptor.file.package == "google.protobuf" else "Empty"
    if known in ("Timestamp", "Duration"):
        return f'"{message.ToJsonString()}"'
    if known == "Any":
        inner = types[message.TypeName()].FromString(message.value)
        url = f'["@type"] = "{message.type_url}",'
        if inner.DESCRIPTOR.name == "Duration":
            return f"{{ {url} value = {lua_message(types, inner)} }}"
        return lua_message(types, inner, url)
    if known == "Value":
        [(field, value)] = message.ListFields()
        return "json.null" if field.enum_type else lua_value(types, field, value)
    if known != "Empty":
        return lua_field(types, descriptor.fields[0], getattr(message, descriptor.fields[0].name))
    return "{" + extra + ",".join(f"{field.name} = {lua_field(types, field, value)}"
                                  for field, value in message.ListFields()) + "}"


def check_both_ways(run, target, types, cases):
    """Each case is a type's name and bytes, which Python reads as that type to learn the value."""
    messages = [types[name].FromString(data) for name, data in cases]
    functions = []
    for message, (name, data) in zip(messages, cases):
        message.DiscardUnknownFields()
        functions.append(f'function() return "{name}", {lua_string(data)}, '
                         f"{lua_message(types, message)} end")
    module = 'local json = require("throng").json return {' + ",\n".join(functions) + "}"
    result = run(one_task(TASK, PRELUDE), "-H", target.url, "--iterations", 1,
                 files={"cases.lua": module.encode()})
    assert (script_errors(result), result.code) == ({}, 0)
    body, offset = target.requests[0].body, 0
    for number, message in enumerate(messages, 1):
        size = struct.unpack_from("<I", body, offset)[0]
        offset += 4 + size
        theirs = message.SerializeToString(deterministic=True)
        ours = type(message).FromString(body[offset - size:offset])
        assert (ours.SerializeToString(deterministic=True), size) == (theirs, len(theirs)), number
    assert offset == len(body)


def test_random_messages(run, target, types):
    generator = Generator(types, 1)
    names = ["features.All"] * 3 + ["features.Known", "legacy.Old", "google.protobuf.Value"]
    cases = [(name, generator.make(name).SerializeToString(deterministic=True))
             for name in names * (COUNT // len(names))]
    check_both_ways(run, target, types, cases)


def test_joined_messages_merge(run, target, types):
    generator = Generator(types, 2)

    def part():
        message = generator.make("features.All")
        inner = message
        # Halves of two of these need not make a valid one.
        while inner is not None:
            if inner.HasField("known"):
                inner.known.ClearField("any")
                inner.known.ClearField("span")
            inner = inner.child if inner.HasField("child") else None
        return message.SerializeToString(deterministic=True)

    check_both_ways(run, target, types,
                    [("features.All", part() + part() + part()) for _ in range(COUNT // 4)])


def test_messages_read_as_another_type(run, target, types):
    """Packed and unpacked lists are interchangeable, and unknown fields and groups are skipped."""
    generator = Generator(types, 3)
    pairs = [("features.Packed", "features.Unpacked"), ("features.Unpacked", "features.Packed"),
             ("features.All", "google.protobuf.Empty"),
             ("legacy.Old", "google.protobuf.Int32Value")]
    cases = [(read, generator.make(written).SerializeToString(deterministic=True))
             for written, read in pairs * (COUNT // 8)]
    check_both_ways(run, target, types, cases)
