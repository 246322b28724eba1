#include "proto/tensor_scan.h"

#include <array>

#include "proto/fields.h"
#include "proto/wire.h"

namespace onnx_light::core::proto {
namespace {

enum Message : uint8_t { kOther, kModel, kTraining, kFunction, kGraph, kNode, kAttribute, kSparse, kTensor };

struct Link {
  Message from;
  uint32_t field;
  Message to;
};

// Every way to a tensor. The plain numbers are fields that inference has no use for.
constexpr Link kLinks[] = {
    {kModel, model_field::kGraph, kGraph},
    {kModel, model_field::kFunction, kFunction},
    {kModel, 20, kTraining},
    {kTraining, 1, kGraph},
    {kTraining, 2, kGraph},
    {kFunction, function_field::kNode, kNode},
    {kFunction, function_field::kDefault, kAttribute},
    {kGraph, graph_field::kNode, kNode},
    {kGraph, graph_field::kInitializer, kTensor},
    {kGraph, graph_field::kSparseInitializer, kSparse},
    {kNode, node_field::kAttribute, kAttribute},
    {kAttribute, attribute_field::kTensor, kTensor},
    {kAttribute, attribute_field::kGraph, kGraph},
    {kAttribute, attribute_field::kSparseTensor, kSparse},
    {kAttribute, 10, kTensor},
    {kAttribute, 11, kGraph},
    {kAttribute, 23, kSparse},
    {kSparse, sparse_field::kValues, kTensor},
    {kSparse, 2, kTensor},
};

constexpr uint32_t kTags = 256;

// By message and tag.
constexpr auto kInnerMessages = [] {
  std::array<std::array<Message, kTags>, kTensor> inner{};
  for (const Link& link : kLinks) inner[link.from][BytesTag(link.field)] = link.to;
  return inner;
}();

// Advances to the next field that may lead to a tensor, and says what it holds.
[[gnu::always_inline]] inline Message NextLink(Message message, Reader& field, size_t shortest) {
  while (field.next()) {
    const uint32_t tag = field.tag();
    const Message inner = tag < kTags ? kInnerMessages[message][tag] : kOther;
    if (inner != kOther && field.bytes().size() >= shortest) return inner;
    for (const uint32_t listed : {Fixed32Tag(attribute_field::kFloats), VarintTag(attribute_field::kInts)}) {
      if (message == kAttribute && tag == listed) field.skip_run(listed);
    }
  }
  return kOther;
}

// Calls `enter` and `leave` with each field on the way to a tensor, its own included, and `use`
// between them. There is no recursion, since nothing has limited the depth of these bytes.
template <class Enter, class Use, class Leave>
void Walk(std::string_view model, size_t shortest, Enter enter, const Use& use, Leave leave) {
  struct Level {
    Message message;
    Reader field;
    std::string_view node;
  };
  std::vector<Level> outer;
  Level level{kModel, Reader(model), {}};
  while (true) {
    const Message inner = NextLink(level.message, level.field, shortest);
    if (inner == kOther) {
      if (outer.empty()) return;
      level = outer.back();
      outer.pop_back();
      leave(level.field);
      continue;
    }
    const std::string_view bytes = level.field.bytes();
    if (inner == kTensor) {
      enter();
      use(StoredTensor{bytes, level.node});
      leave(level.field);
    } else if (Reader ahead(bytes); NextLink(inner, ahead, shortest) != kOther) {  // most nodes have none
      enter();
      outer.push_back(level);
      level = {inner, Reader(bytes),
               inner == kNode    ? bytes
               : inner == kGraph ? std::string_view()
                                 : level.node};
    }
  }
}

}  // namespace

void ForEachTensor(std::string_view model, size_t shortest,
                   const std::function<void(const StoredTensor&)>& use) {
  Walk(model, shortest, [] {}, use, [](const Reader&) {});
}

std::vector<std::string_view> ReplaceTensors(
    std::string_view model, size_t shortest, Arena& arena,
    const std::function<std::optional<std::string>(const StoredTensor&)>& replace) {
  return SpliceTensors(model, shortest, arena, [&](const StoredTensor& tensor) {
    const std::optional<std::string> bytes = replace(tensor);
    return bytes ? std::vector{arena.copy(*bytes)} : std::vector<std::string_view>();
  });
}

std::vector<std::string_view> SpliceTensors(
    std::string_view model, size_t shortest, Arena& arena,
    const std::function<std::vector<std::string_view>(const StoredTensor&)>& replace) {
  struct Edit {
    std::string_view before;
    std::string_view after;
  };
  std::vector<Edit> edits;
  size_t growth = 0;  // wraps around where the model shrinks
  // For each open field: the edit that is kept for its header, and the growth before it.
  std::vector<std::pair<size_t, size_t>> open;
  const auto edit = [&](std::string_view before, std::string_view after) {
    growth += after.size() - before.size();
    return Edit{before, after};
  };
  const auto enter = [&] {
    open.emplace_back(edits.size(), growth);
    edits.emplace_back();
  };
  const auto use = [&](const StoredTensor& tensor) {
    std::string_view rest = tensor.bytes;
    for (const std::string_view piece : replace(tensor))
      edits.push_back(edit(std::exchange(rest, rest.substr(rest.size())), piece));
  };
  const auto leave = [&](const Reader& field) {
    const auto [place, earlier_growth] = open.back();
    open.pop_back();
    if (place + 1 == edits.size()) return edits.pop_back();
    Writer header;
    header.header(field.tag() >> 3, field.bytes().size() + growth - earlier_growth);
    edits[place] = edit(field.whole().substr(0, field.whole().size() - field.bytes().size()),
                        arena.copy(header.bytes()));
  };
  Walk(model, shortest, enter, use, leave);

  std::vector<std::string_view> pieces;
  for (const auto& [before, after] : edits) {
    const auto unchanged = static_cast<size_t>(before.data() - model.data());
    pieces.insert(pieces.end(), {model.substr(0, unchanged), after});
    model.remove_prefix(unchanged + before.size());
  }
  pieces.push_back(model);
  return pieces;
}

}  // namespace onnx_light::core::proto
