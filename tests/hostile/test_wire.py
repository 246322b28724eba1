"""Our wire layer against Python's protobuf, on encodings that no ordinary writer produces."""

import random
import struct
from pathlib import Path

import onnx
import pytest
from google.protobuf.message import DecodeError, Message
from onnx import ModelProto, TensorProto, helper
from onnx_light.onnx_optim.shape_inference import analyze, infer_shapes, infer_shapes_model, infer_shapes_path
from oracle import parse

REPORTS = sorted((Path(__file__).parents[1] / "reports").glob("*.onnxtxt"))
VARINT, FIXED64, BYTES, START_GROUP, END_GROUP, FIXED32 = range(6)


def varint(number, padded=False):
    number %= 2**64
    digits = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    digits += [0] * (padded and len(digits) < 5)
    return bytes([digit | 0x80 for digit in digits[:-1]] + digits[-1:])


class Scrambler:
    """Encodes a message in one of the many ways that protobuf reads as that message, plus unknown fields."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def sometimes(self):
        return self.rng.random() < 0.25

    def record(self, number, wire_type, payload=b""):
        length = varint(len(payload), self.sometimes()) if wire_type == BYTES else b""
        return varint(number << 3 | wire_type, self.sometimes()) + length + payload

    def unknown(self):
        number = self.rng.choice([100, 2047, 2**29 - 1])
        kind = self.rng.randrange(6)
        if kind == START_GROUP:
            inner = self.record(1, BYTES, b"\x0c") + self.unknown()
            return self.record(number, START_GROUP) + inner + self.record(number, END_GROUP)
        if kind == END_GROUP:  # a number that every message knows, with a type that none has for it
            return self.record(1, FIXED64, bytes(8))
        noise = self.rng.randbytes(8)
        return self.record(number, kind, {VARINT: varint(-5), FIXED32: noise[:4]}.get(kind, noise))

    def scalar(self, field, value):
        if field.type == field.TYPE_FLOAT:
            return FIXED32, struct.pack("<f", value)
        if field.type == field.TYPE_DOUBLE:
            return FIXED64, struct.pack("<d", value)
        if isinstance(value, int):
            return VARINT, varint(value, self.sometimes())
        return BYTES, value.encode() if isinstance(value, str) else value

    def single(self, field, value):
        if isinstance(value, Message):
            records = self.records(value)
            cut = self.rng.randint(0, len(records))
            parts = [records[:cut], records[cut:]] if self.sometimes() else [records]
            return [self.record(field.number, BYTES, b"".join(part)) for part in parts]
        # The last occurrence wins.
        stale = [type(value)() if isinstance(value, str | bytes) else 1] if self.sometimes() else []
        return [self.record(field.number, *self.scalar(field, item)) for item in (*stale, value)]

    def repeated(self, field, items):
        if field.message_type:
            return [self.record(field.number, BYTES, self.encode(item)) for item in items]
        records, items = [], [self.scalar(field, item) for item in items]
        while items:
            count = self.rng.randint(0, len(items))
            run, items = items[:count], items[count:]
            if field.type not in (field.TYPE_STRING, field.TYPE_BYTES) and self.rng.random() < 0.5:
                records.append(self.record(field.number, BYTES, b"".join(payload for _, payload in run)))
            else:
                records += [self.record(field.number, *item) for item in run]
        return records

    def overwritten(self, field, value):
        """The member itself with other content, then another member of its oneof, which discards that."""
        other = self.rng.choice([member for member in field.containing_oneof.fields if member != field])
        if isinstance(value, Message):
            return [self.record(field.number, BYTES, self.encode(value)), self.record(other.number, BYTES)]
        return self.single(other, "stale" if isinstance(value, int) else 77)

    def records(self, message):
        queues = [[self.unknown()] for _ in range(2) if self.sometimes()]
        for field, value in message.ListFields():
            is_single = isinstance(value, Message | str | bytes | int | float)
            queue = self.single(field, value) if is_single else self.repeated(field, value)
            is_overwritten = field.containing_oneof and self.sometimes()
            queues.append((self.overwritten(field, value) if is_overwritten else []) + queue)
        # Different fields may interleave.
        turns = [queue for queue in queues for _ in queue]
        self.rng.shuffle(turns)
        return [queue.pop(0) for queue in turns]

    def encode(self, message):
        return b"".join(self.records(message))


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        for inner in ([value] if isinstance(value, Message) else value) if field.message_type else ():
            yield from messages_in(inner)


def with_remarks(model):
    """Fills every field for people, which inference has no use for."""
    for index, message in enumerate(list(messages_in(model))):
        fields = message.DESCRIPTOR.fields_by_name
        for name in {"doc_string", "denotation"} & set(fields):
            setattr(message, name, f"remark {index} é")
        if "metadata_props" in fields:
            message.metadata_props.add(key="key", value=str(index))
    return model


def rare_parts():
    model = parse(
        """(float[N,2] x, seq(float[K]) items, map(int64, float[]) table, optional(float[3]) maybe)
        => (y, item, same, z, t, w) {
            y = ai.onnx.ml.LabelEncoder(x)
            first = Constant<value = int32 {0}>()
            item = SequenceAt(items, first)
            same = Identity(maybe)
            z = Add(x, sparse)
            t = Constant<value = double[2] {0.5, -1}>()
            w = Gather(x, weight)
        }"""
    )
    lists = {
        "keys_floats": [i / 2 for i in range(300)],
        "values_int64s": [(-3) ** i % 2**40 - 9 for i in range(300)],
    }
    model.graph.node[0].attribute.extend(helper.make_attribute(*item) for item in lists.items())
    values = helper.make_tensor("sparse", TensorProto.FLOAT, [1], [1.0])
    indices = helper.make_tensor("", TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2]))
    model.graph.value_info.append(helper.make_tensor_value_info("of_no_value", TensorProto.FLOAT, ["gone"]))
    model.graph.quantization_annotation.add(tensor_name="x")
    model.training_info.add().algorithm.name = "training"
    return model


def with_weight(size):
    """A large one changes how a ModelProto gets to the core."""
    model = rare_parts()
    model.graph.initializer.append(helper.make_tensor("weight", TensorProto.INT64, [size], [0] * size))
    return model


MODELS = {path.stem: onnx.parser.parse_model(path.read_text()) for path in REPORTS}
MODELS |= {"rare_parts": with_weight(3), "large_weight": with_weight(1100)}


def in_place(content, _):
    model = ModelProto.FromString(content)
    infer_shapes_model(model)
    return model


def by_path(content, folder):
    (folder / "m.onnx").write_bytes(content)
    infer_shapes_path(folder / "m.onnx")
    return ModelProto.FromString((folder / "m.onnx").read_bytes())


ROUTES = {
    "bytes": lambda content, _: infer_shapes(content),
    "message": lambda content, _: infer_shapes(ModelProto.FromString(content)),
    "in place": in_place,
    "path": by_path,
}


def without_annotations(model):
    for graph in [message for message in messages_in(model) if isinstance(message, onnx.GraphProto)]:
        del graph.value_info[:]
        for value in [*graph.output, *([] if graph is model.graph else graph.input)]:
            value.ClearField("type")
    return model.SerializeToString()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", MODELS)
def test_any_encoding_gives_the_same_annotations_and_keeps_the_rest(name, route, tmp_path):
    expected = infer_shapes(MODELS[name]).SerializeToString()
    for seed in range(5):
        content = Scrambler(f"{name} {route} {seed}").encode(MODELS[name])
        result = ROUTES[route](content, tmp_path)
        known = ModelProto.FromString(result.SerializeToString())
        known.DiscardUnknownFields()
        assert known.SerializeToString() == expected
        assert without_annotations(result) == without_annotations(ModelProto.FromString(content))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", MODELS)
def test_rewritten_annotations_keep_their_remarks_and_unknown_fields(name, route, tmp_path):
    model = with_remarks(infer_shapes(MODELS[name]))
    for seed in range(3):
        content = Scrambler(f"{name} {route} {seed}").encode(model)
        result = ROUTES[route](content, tmp_path)
        assert result.SerializeToString() == ModelProto.FromString(content).SerializeToString()


def test_an_attribute_has_only_the_field_of_its_type():
    model = parse("(float[1,1,8] x, float[1,1,3] w) => (y) { y = Conv(x, w) }")
    stray = onnx.AttributeProto(name="auto_pad", type=onnx.AttributeProto.STRING).SerializeToString()
    # A tensor whose bytes spell a string, and a type that the enum lacks.
    tensor, unknown_type = b"\x2a\x0aSAME_UPPER", varint(20 << 3) + varint(256 + onnx.AttributeProto.INT)
    node = model.graph.node.pop().SerializeToString()

    def dims(attribute):
        record = Scrambler(0).record
        graph = record(7, BYTES, record(1, BYTES, node + record(5, BYTES, attribute)))
        return analyze(model.SerializeToString() + graph).shape("y")

    assert dims(stray + tensor) != (1, 1, 8)
    assert dims(stray + b"\x22" + tensor[1:] + unknown_type) == (1, 1, 8)


@pytest.mark.parametrize("name", ["loop_growing_carry", "function_attribute_default"])
@pytest.mark.parametrize("is_scrambled", [False, True])
def test_every_truncation_is_refused_or_is_a_model(name, is_scrambled, tmp_path):
    whole = Scrambler(0).encode(MODELS[name]) if is_scrambled else MODELS[name].SerializeToString()
    refused = 0
    for content in (whole[:size] for size in range(1, len(whole))):
        try:
            result = by_path(content, tmp_path)
        except ValueError:
            refused += 1
            assert (tmp_path / "m.onnx").read_bytes() == content
            with pytest.raises(ValueError, match="not a valid ONNX model"):
                infer_shapes(content)
        else:
            assert result == infer_shapes(content)
            assert without_annotations(result) == without_annotations(ModelProto.FromString(content))
        assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]
    assert refused > 0.9 * len(whole)


def test_damage_that_protobuf_refuses_is_a_value_error():
    whole, rng, refused = MODELS["loop_growing_carry"].SerializeToString(), random.Random(0), 0
    for _ in range(2000):
        content = bytearray(whole)
        content[rng.randrange(len(content))] = rng.randrange(256)
        try:
            ModelProto.FromString(bytes(content))
        except DecodeError:
            refused += 1
            with pytest.raises(ValueError, match="not a valid ONNX model"):
                infer_shapes(bytes(content))
    assert refused > 200
