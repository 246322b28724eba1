// Operators that pack small codes into words, or read the same bits as another type.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

void BitCast(OpContext& op) {
  const DType from = op.input(0).dtype();
  const DType to = op.dtype("to", DType::kUndefined);
  op.require(to != DType::kUndefined, "attribute 'to' is missing");
  op.output_like(0, op.input(0), to);
  op.require(BitWidth(from) == BitWidth(to) || BitWidth(from) == 0 || BitWidth(to) == 0, from, " and ", to,
             " differ in width");
}

// The number of words of `storage` that hold `count` codes.
Dim PackedLength(const OpContext& op, Dim count, DType storage) {
  op.require(op.has("bits") != op.has("radix") && op.has("radix") == op.has("group_size"),
             "either bits, or both radix and group_size, must be given");
  const int64_t bits = op.integer("bits", 1);
  op.require(bits >= 1 && bits <= 8, "bits must be from 1 to 8");
  const int64_t radix = op.integer("radix", 1U << static_cast<unsigned>(bits));
  const int64_t group = op.integer("group_size", 1);
  op.require(radix >= 2 && radix <= 256 && group > 0, "radix must be from 2 to 256, and group_size positive");
  int64_t combinations = 1;
  for (int64_t i = 0; i < group; ++i) {
    op.require(combinations <= INT64_MAX / radix, "a group does not fit in 63 bits");
    combinations *= radix;
  }
  int64_t width = 0;
  for (int64_t largest = combinations - 1; largest > 0; largest /= 2) ++width;
  const Dim groups = CeilDiv(count, group);
  const int64_t word = BitWidth(storage);
  // In two parts, since the number of bits may overflow where that of words does not.
  const Dim runs = groups.is_int() ? FloorDiv(groups, word) : 0;
  return runs * width + CeilDiv((groups - runs * word) * width, word);
}

void Pack(OpContext& op) {
  const Value& x = op.input(0);
  const DType storage = op.dtype("output_type", DType::kUint8);
  op.require(storage == DType::kUint8 || storage == DType::kUint32, "output_type must be uint8 or uint32");
  Output y = op.output(0, storage);
  if (!x.has_rank()) return;
  Dims shape(x.shape());
  Dim& length = shape[op.axis(op.integer("axis"), x.rank())];
  length = PackedLength(op, length, storage);
  y.set_shape(shape);
}

void Unpack(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, DType::kUint8);
  op.require_rank(op.input(1), 0, "count");
  if (!x.has_rank()) return;
  Dims shape(x.shape());
  Dim& length = shape[op.axis(op.integer("axis"), x.rank())];
  const Dim count = op.input(1).scalar();
  const Dim words = PackedLength(op, count, x.dtype());
  op.require(!op.proves_unequal(words, length), count, " codes take ", words, " words, not ", length);
  length = count.is_known() && words == count ? op.unify(length, count, "the words and the codes") : count;
  y.set_shape(shape);
  op.count_parameters(0, {y.value().size()});
}

struct BlockFormat {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
};

constexpr BlockFormat kBlockFormats[] = {
    {"gguf:q4_0", 32, 18},     {"gguf:q4_1", 32, 20},    {"gguf:q5_0", 32, 22},     {"gguf:q5_1", 32, 24},
    {"gguf:q8_0", 32, 34},     {"gguf:q8_1", 32, 36},    {"gguf:q2_k", 256, 84},    {"gguf:q3_k", 256, 110},
    {"gguf:q4_k", 256, 144},   {"gguf:q5_k", 256, 176},  {"gguf:q6_k", 256, 210},   {"gguf:q8_k", 256, 292},
    {"gguf:iq2_xxs", 256, 66}, {"gguf:iq2_xs", 256, 74}, {"gguf:iq3_xxs", 256, 98}, {"gguf:iq1_s", 256, 50},
    {"gguf:iq4_nl", 32, 18},   {"gguf:iq3_s", 256, 110}, {"gguf:iq2_s", 256, 82},   {"gguf:iq4_xs", 256, 136},
    {"gguf:iq1_m", 256, 56},   {"gguf:tq1_0", 256, 54},  {"gguf:tq2_0", 256, 66},   {"gguf:mxfp4", 32, 17},
    {"gguf:nvfp4", 64, 36},    {"gguf:q1_0", 128, 18},   {"gguf:q2_0", 64, 18}};

void DequantizePacked(OpContext& op) {
  Output y = op.output(0, op.dtype("output_dtype", DType::kFloat));
  const Dims shape = AsDims(op.ints("shape"));
  op.require(!shape.empty(), "shape cannot be empty");
  y.set_shape(shape);
  op.require_rank(op.input(0), 1, "the input");
  op.count_parameters(0, {y.value().size()});
  // A format that is newer than the list still has this shape.
  for (const BlockFormat& format : kBlockFormats) {
    if (format.name != op.text("format")) continue;
    const Dim blocks = Product(shape.span().drop_back(1)) * DivideEvenly(op, shape[-1], format.elements);
    op.unify(op.input(0).dim(0), blocks * format.bytes, "the length of the input and that of its blocks");
  }
}

}  // namespace

void RegisterPackingRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("BitCast", Since{26}, BitCast, Cost::kView);
  onnx.add("DequantizePacked", Since{29}, DequantizePacked);
  onnx.add("Pack", Since{29}, Pack);
  onnx.add("Unpack", Since{29}, Unpack);
}

}  // namespace onnx_light::core
