// Sequences and optionals.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

using Items = SmallVector<Value>;

const Value& SequenceInput(OpContext& op) {
  const Value& sequence = op.input(0);
  op.require(sequence.kind() == ValueKind::kSequence || sequence.kind() == ValueKind::kUnknown,
             "the first input must be a sequence");
  return sequence;
}

// The index that `input` gives among the items, from the front; -1 if either is not known.
// `past_end` admits the position after the last item.
int64_t ItemIndex(OpContext& op, const Value& sequence, Dim position, bool past_end = false) {
  if (!sequence.has_items() || !position.is_int()) return -1;
  const int64_t count = sequence.items().size();
  const int64_t given = position.constant();
  op.require(given >= -count && given < count + past_end, "position ", given, " is outside a sequence of ",
             count);
  return given < 0 ? given + count : given;
}

void RequireSameType(OpContext& op, const Value& a, const Value& b) {
  op.require(!a.is_typed() || !b.is_typed() || a.dtype() == b.dtype(), "the items must have one type, not ",
             a.dtype(), " and ", b.dtype());
}

void SequenceEmpty(OpContext& op) {
  op.set_output(0, Value::SequenceOf({}, Value::Tensor(op.dtype("dtype", DType::kFloat)), op.arena()));
}

void SequenceConstruct(OpContext& op) {
  Items items;
  for (int64_t i = 0; i < op.input_count(); ++i) {
    RequireSameType(op, op.input(0), op.input(i));
    items.push_back(op.input(i));
  }
  op.set_output(0, Value::SequenceOf(items, {}, op.arena()));
}

void SequenceInsert(OpContext& op) {
  const Value& sequence = SequenceInput(op);
  const Value& item = op.input(1);
  RequireSameType(op, sequence.element(), item);
  const int64_t index =
      ItemIndex(op, sequence, op.has_input(2) ? op.input(2).scalar() : sequence.length(), true);
  if (index >= 0) {
    Items items(sequence.items());
    items.insert(index, item);
    return op.set_output(0, Value::SequenceOf(items, {}, op.arena()));
  }
  const Value element = sequence.length() == 0 ? item : Join(sequence.element(), item, op.arena());
  Dims totals;
  for (int64_t axis = 0; axis < element.rank(); ++axis)
    totals.push_back(sequence.total(axis) + item.dim(axis));
  op.set_output(
      0, Value::Sequence(element, sequence.length() + 1, op.arena(), {op.arena().copy(totals.span())}));
}

void SequenceErase(OpContext& op) {
  const Value& sequence = SequenceInput(op);
  const int64_t index = ItemIndex(op, sequence, op.has_input(1) ? op.input(1).scalar() : -1);
  if (index < 0)
    return op.set_output(0, Value::Sequence(sequence.element(), sequence.length() - 1, op.arena()));
  Items items(sequence.items());
  items.erase(index);
  op.set_output(0, Value::SequenceOf(items, sequence.element(), op.arena()));
}

void ChunkAt(OpContext& op, const Value& sequence, Dim position) {
  const auto& [totals, chunk, axis] = sequence.chunking();
  const Dim start = chunk * (position + IsLess(position, 0, op.facts()) * sequence.length());
  op.require_at_most(0, start, "the start of a part");
  op.require_at_most(start + 1, totals[axis], "the start of a part");
  Dims shape(sequence.element().shape());
  shape[axis] = op.min(chunk, totals[axis] - start);
  op.output(0, sequence.element().dtype()).set_shape(shape);
}

// Blames what is open of the items on the data, if their total is.
void DependOnItems(OpContext& op, const Value& sequence) {
  for (int64_t axis = 0; axis < sequence.element().rank(); ++axis) {
    if (op.workspace().rests_on_data(sequence.total(axis))) op.depends_on_data();
  }
}

void SequenceAt(OpContext& op) {
  const Value& sequence = SequenceInput(op);
  const Dim position = op.input(1).scalar();
  if (sequence.chunking().chunk.is_known() && position.is_known()) return ChunkAt(op, sequence, position);
  const int64_t index = ItemIndex(op, sequence, position);
  op.depends_on(op.input(1));
  DependOnItems(op, sequence);
  op.set_output(0, index < 0 ? sequence.element() : sequence.items()[index]);
}

void SequenceLength(OpContext& op) {
  Output y = op.output(0, DType::kInt64);
  y.set_scalar();
  y.set_contents(Dims{SequenceInput(op).length()});
  y.set_measured(op.input(0));
}

// The sizes of parts of `size` that are `chunk` long but for the last, if there are only a few.
std::optional<Dims> Chunks(Dim size, Dim chunk) {
  const Dim count = CeilDiv(size, chunk);
  if (!count.is_int() || count.constant() > kMaxContents || count.constant() < 1) return std::nullopt;
  Dims sizes = Dims::Filled(count.constant(), chunk);
  sizes[-1] = size - chunk * (count - 1);
  return sizes;
}

void SplitToSequence(OpContext& op) {
  const Value& x = op.input(0);
  const Value& split = op.input(1);
  Arena& arena = op.arena();
  const Value any = Value::Tensor(x.dtype());
  op.set_output(0, Value::Sequence(any, Dim::Unknown(), arena));
  if (!x.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), x.rank());
  const Dim size = x.dim(axis);
  const bool keeps_dims = op.integer("keepdims") != 0;
  const auto part = [&](Dim length) {
    Dims shape(x.shape());
    shape[axis] = length;
    if (!keeps_dims && !op.has_input(1)) shape.erase(axis);
    return Value::Tensor(x.dtype(), shape, arena);
  };
  if (!op.has_input(1)) return op.set_output(0, Value::Sequence(part(1), size, arena));

  op.require(split.rank() <= 1, "split must be a scalar or a list");
  const Dim chunk = split.rank() == 0 ? split.scalar() : Dim::Unknown();
  op.require_at_most(1, chunk, "a chunk size, which must be greater than zero,");
  // Given a chunk size, onnxruntime drops the axis as keepdims asks, and the standard keeps it.
  if (!keeps_dims && split.rank() != 1) {
    return op.set_output(0, Value::Sequence(any, CeilDiv(size, chunk), arena));
  }
  if (const auto sizes = split.rank() == 1 ? SizesOf(split) : Chunks(size, chunk); sizes && !sizes->empty()) {
    Items items;
    Dim total = 0;
    for (const Dim length : *sizes) {
      op.require_at_most(0, length, "a size");
      items.push_back(part(length));
      const bool is_fixed = total.is_int() && length.is_int();
      total = total + length;
      op.require(total.is_int() || !is_fixed, "Sum of split values is too large");
    }
    op.unify(total, size, "the sum of the sizes and the dimension");
    return op.set_output(0, Value::SequenceOf(items, any, arena));
  }
  const Dim count = split.rank() == 1 ? split.dim(0) : CeilDiv(size, chunk);
  Dim each = op.proves_equal(Mod(size, chunk), 0) ? chunk : Dim::Unknown();
  if (split.rank() == 1 && split.progression().step == 0) each = split.progression().first;
  if (!each.is_known() && !chunk.is_known()) op.depends_on(split);
  Dims totals = Dims::Filled(x.rank(), Dim::Unknown());
  totals[axis] = size;
  const Chunking chunking{arena.copy(totals.span()), each.is_known() ? Dim::Unknown() : chunk, axis};
  op.set_output(0, Value::Sequence(part(each), count, arena, chunking));
}

void ConcatFromSequence(OpContext& op) {
  const Value& sequence = SequenceInput(op);
  const Value& element = sequence.element();
  Output y = op.output(0, element.dtype());
  const int64_t new_axis = op.integer("new_axis");
  op.require(new_axis == 0 || new_axis == 1, "new_axis must be 0 or 1");
  DependOnItems(op, sequence);
  if (!element.has_rank()) return;
  const int64_t axis = op.axis(op.integer("axis"), element.rank() + new_axis);
  const auto as_operand = [&](const Value& item) {
    if (new_axis == 0 || !item.has_rank()) return item;
    Dims shape(item.shape());
    shape.insert(axis, 1);
    return Value::Tensor(item.dtype(), shape, op.arena());
  };
  Items items;
  for (const Value& item : sequence.items()) items.push_back(as_operand(item));
  SmallVector<const Value*> operands;
  for (const Value& item : items) operands.push_back(&item);
  Dims shape(as_operand(element).shape());
  shape[axis] = new_axis == 1 ? sequence.length() : sequence.total(axis);
  shape = ConcatShape(op, operands, axis).value_or(shape);
  y.set_shape(shape);

  // A list of sizes that was built as a sequence.
  if (axis != 0 || sequence.items().empty()) return;
  Dims contents;
  for (const Value& item : sequence.items()) contents.append(item.contents());
  y.set_contents(contents);
}

void Optional(OpContext& op) {
  op.require(op.has_input(0) || op.has("type"), "needs either an input or the type attribute");
  op.set_output(
      0, Value::Optional(op.has_input(0) ? op.input(0) : op.type("type"), op.has_input(0), op.arena()));
}

void OptionalHasElement(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kBool);
  y.set_scalar();
  const bool is_plain = x.kind() != ValueKind::kOptional && x.kind() != ValueKind::kUnknown;
  y.set_contents(Dims{!op.has_input(0) ? 0 : is_plain ? 1 : x.length()});
}

void OptionalGetElement(OpContext& op) {
  const Value& x = op.input(0);
  op.set_output(0, x.kind() == ValueKind::kOptional ? x.element() : x);
}

}  // namespace

void RegisterSequenceRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("SequenceEmpty", Since{11}, SequenceEmpty);
  onnx.add("SequenceConstruct", Since{11}, SequenceConstruct);
  onnx.add("SequenceInsert", Since{11}, SequenceInsert);
  onnx.add("SequenceErase", Since{11}, SequenceErase);
  onnx.add("SequenceAt", Since{11}, SequenceAt);
  onnx.add("SequenceLength", Since{11}, SequenceLength);
  onnx.add("SplitToSequence", Since{11}, SplitToSequence);
  onnx.add("ConcatFromSequence", Since{11}, ConcatFromSequence);
  onnx.add("Optional", Since{15}, Optional);
  onnx.add("OptionalHasElement", Since{15}, OptionalHasElement);
  onnx.add("OptionalGetElement", Since{15}, OptionalGetElement);
}

}  // namespace onnx_light::core
