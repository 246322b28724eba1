#include "mutator.h"

#include <cmath>
#include <cstring>

#include "proto/fields.h"
#include "rules/registry.h"
#include "tree.h"

namespace fuzz {
namespace {

using namespace onnx_light::core::proto;
using onnx_light::core::Registry;

constexpr int64_t kFloat = 1;
constexpr int64_t kInt64 = 7;
constexpr int64_t kTypes[] = {kFloat, kFloat, kInt64, kInt64, kInt64, 6, 9, 11, 2, 8, 10, 13, 16, 0, -1};
constexpr const char* kSymbols[] = {"N",      "M",      "K",   "N",        "M",   "",
                                    "unk__0", "unk__1", "N+1", "max(N,M)", "\xff"};
constexpr float kReals[] = {0, 1, -1, 0.5F, 2, 1.5F, 0.7F, 1e-30F, 1e9F, 1e19F, -1e19F, 3e38F, INFINITY, NAN};
// These turn shapes into contents and back, which is where formulas grow.
constexpr const char* kSizeOperators[] = {
    "Shape",  "Shape",   "Size", "Add",     "Sub",    "Mul",   "Div",        "Mod",
    "Max",    "Min",     "Neg",  "Pow",     "Gather", "Less",  "Reshape",    "Range",
    "Expand", "Tile",    "Pad",  "Slice",   "Where",  "Equal", "Abs",        "Floor",
    "Ceil",   "Squeeze", "Clip", "NonZero", "Not",    "Sqrt",  "ReduceProd", "ConstantOfShape"};

template <class T>
std::string BytesOf(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

Field Name(uint32_t number, std::string name) { return {number, Kind::kValueName, std::move(name)}; }

class Mutator {
 public:
  Mutator(Field& model, Random& random) : model_(model), random_(random) {}

  void mutate() {
    using Edit = void (Mutator::*)(Field&);
    static constexpr std::pair<Kind, Edit> kEdits[] = {
        {Kind::kVarint, &Mutator::change_number},
        {Kind::kAttribute, &Mutator::change_attribute},
        {Kind::kAttribute, &Mutator::change_attribute},
        {Kind::kTensor, &Mutator::change_element},
        {Kind::kTensor, &Mutator::change_element},
        {Kind::kTensor, &Mutator::refill_tensor},
        {Kind::kDimension, &Mutator::change_dim},
        {Kind::kDimension, &Mutator::change_dim},
        {Kind::kShape, &Mutator::change_rank},
        {Kind::kType, &Mutator::change_type},
        {Kind::kNode, &Mutator::change_operator},
        {Kind::kNode, &Mutator::change_operand},
        {Kind::kNode, &Mutator::change_operand},
        {Kind::kValueName, &Mutator::rename},
        {Kind::kGraph, &Mutator::add_node},
        {Kind::kGraph, &Mutator::add_node},
        {Kind::kGraph, &Mutator::declare},
        {Kind::kOpset, &Mutator::change_opset},
        {Kind::kNode, &Mutator::wrap},
        {Kind::kAttribute, &Mutator::refer},
        {Kind::kNode, &Mutator::rearrange},
        {Kind::kAttribute, &Mutator::rearrange},
    };
    const auto any_message = static_cast<Kind>(random_.below(static_cast<size_t>(Kind::kValueName)));
    const auto [kind, edit] =
        random_.one_in(8) ? std::pair(any_message, &Mutator::rearrange) : random_.pick(kEdits);
    const std::vector<Field*> found = model_.all(kind);
    if (!found.empty()) (this->*edit)(*random_.pick(found));
  }

  std::string some_name() {
    const std::vector<Field*> names = model_.all(Kind::kValueName);
    return names.empty() || random_.one_in(20) ? "" : random_.pick(names)->bytes;
  }

 private:
  std::string new_name() { return "v" + std::to_string(random_.below(1000)); }

  // Drops, repeats or moves a field, or splits a message in two.
  void rearrange(Field& message) {
    if (message.fields.empty()) return;
    const auto at =
        message.fields.begin() + static_cast<std::ptrdiff_t>(random_.below(message.fields.size()));
    Field copy = *at;
    const size_t choice = random_.below(5);
    if (choice == 0 && !copy.fields.empty()) {
      copy.fields = {copy.fields.back()};
      at->fields.pop_back();
    }
    if (choice >= 2) message.fields.erase(at);
    if (choice <= 2) message.fields.push_back(std::move(copy));
  }

  void change_number(Field& field) { field.integer = random_.number(); }
  void rename(Field& name) { name.bytes = some_name(); }

  void change_opset(Field& opset) {
    opset.at(opset_field::kVersion, Kind::kVarint).integer = static_cast<int64_t>(random_.below(30));
  }

  void change_attribute(Field& attribute) {
    for (Field& field : attribute.fields) {
      if (field.number == attribute_field::kName || field.number == attribute_field::kType) continue;
      if (field.number == attribute_field::kInts && random_.one_in(2)) continue;
      if (field.kind == Kind::kVarint) change_number(field);
      if (field.kind == Kind::kFixed32) field.bytes = BytesOf(random_.pick(kReals));
      if (field.kind != Kind::kBytes || field.bytes.empty()) continue;
      // An Einsum's equation, above all.
      const size_t at = random_.below(field.bytes.size());
      static constexpr const char* kPieces[] = {"", "i", "j", "Z", ",", ".", "...", "->", " ", "\xff"};
      const size_t dropped = random_.below(2);
      field.bytes.replace(at, dropped, random_.pick(kPieces));
    }
  }

  std::string element(int64_t type) {
    if (type == kFloat) return BytesOf(random_.pick(kReals));
    if (type == 11) return BytesOf<double>(random_.pick(kReals));
    const size_t size = type == kInt64 || type == 13 ? 8 : type == 6 ? 4 : type == 10 || type == 16 ? 2 : 1;
    return BytesOf(random_.number()).substr(0, size);
  }

  void change_element(Field& tensor) {
    const std::string item = element(tensor.at(tensor_field::kDataType, Kind::kVarint).integer);
    for (Field& field : tensor.fields) {
      if (field.number == tensor_field::kInt64Data && random_.one_in(2)) change_number(field);
      const bool is_data = field.number == tensor_field::kRawData || field.number == tensor_field::kFloatData;
      if (is_data && field.bytes.size() >= item.size())
        field.bytes.replace(random_.below(field.bytes.size() / item.size()) * item.size(), item.size(), item);
    }
  }

  void refill_tensor(Field& tensor) {
    const int64_t type = random_.pick(kTypes);
    tensor.fields = {tensor.at(tensor_field::kName, Kind::kValueName), Number(tensor_field::kDataType, type)};
    size_t count = 1;
    for (size_t rank = random_.one_in(2) ? 1 : random_.below(4); rank > 0; --rank) {
      const size_t size = random_.below(rank == 1 ? 9 : 3);
      tensor.fields.push_back(Number(tensor_field::kDims, static_cast<int64_t>(size)));
      count *= size;
    }
    std::string& data = tensor.at(tensor_field::kRawData, Kind::kBytes).bytes;
    for (; count > 0; --count) data += element(type);
  }

  void change_dim(Field& dim) {
    dim.fields = {random_.one_in(3) ? Field{dimension_field::kParam, Kind::kBytes, random_.pick(kSymbols)}
                                    : Number(dimension_field::kValue, random_.number())};
  }

  void change_rank(Field& shape) {
    const size_t rank = random_.one_in(30) ? 126 + random_.below(3) : random_.below(7);
    shape.fields.resize(rank, {shape_field::kDim, Kind::kDimension});
    for (Field& dim : shape.fields) {
      if (dim.fields.empty()) change_dim(dim);
    }
  }

  void change_type(Field& type) {
    if (random_.one_in(4)) {
      Field inner = type;
      const bool is_map = random_.one_in(4);
      inner.number = is_map ? container_field::kMapValue : container_field::kElement;
      static constexpr uint32_t kContainers[] = {4, 4, 9, 7};
      type.fields = {Message(is_map ? 5 : random_.pick(kContainers), Kind::kContainerType, {inner})};
      return;
    }
    Field tensor = Message(random_.one_in(10) ? 8 : 1, Kind::kTensorType, {});
    tensor.fields.push_back(Number(tensor_type_field::kElemType, random_.pick(kTypes)));
    if (!random_.one_in(4)) change_rank(tensor.at(tensor_type_field::kShape, Kind::kShape));
    type.fields = {tensor};
  }

  void refer(Field& attribute) {
    const std::vector<Field*> attributes = model_.all(Kind::kAttribute);
    const std::string name = random_.pick(attributes)->at(attribute_field::kName, Kind::kBytes).bytes;
    attribute.at(attribute_field::kReference, Kind::kBytes).bytes = name;
  }

  // Moves the node into a function of its own, which takes the node's attributes by reference.
  void wrap(Field& node) {
    const std::string name =
        random_.one_in(4) ? node.at(node_field::kOpType, Kind::kBytes).bytes : new_name();
    Field function =
        Message(model_field::kFunction, Kind::kFunction, {{function_field::kName, Kind::kBytes, name}});
    Field inner = Message(function_field::kNode, Kind::kNode, node.fields);
    for (Field& field : inner.fields) {
      if (field.number == node_field::kInput)
        function.fields.push_back(Name(function_field::kInput, field.bytes));
      if (field.number == node_field::kOutput)
        function.fields.push_back(Name(function_field::kOutput, field.bytes));
      if (field.kind != Kind::kAttribute) continue;
      const Field own = field.at(attribute_field::kName, Kind::kBytes);
      field.fields = {own, {attribute_field::kReference, Kind::kBytes, own.bytes}};
    }
    function.fields.push_back(std::move(inner));
    node.at(node_field::kOpType, Kind::kBytes).bytes = name;
    node.remove(node_field::kDomain);
    model_.fields.push_back(std::move(function));
  }

  void change_operator(Field& node) {
    const Registry::Entry& entry = random_.pick(Registry::Builtin().entries());
    node.at(node_field::kOpType, Kind::kBytes).bytes = entry.op_type;
    node.at(node_field::kDomain, Kind::kBytes).bytes = entry.domain;
  }

  // Gives the node another input: some value, or a new constant or graph input.
  void change_operand(Field& node) {
    const size_t choice = random_.below(3);
    const std::string name = choice == 0 ? some_name() : new_name();
    std::vector<Field*> inputs;
    for (Field& field : node.fields) {
      if (field.number == node_field::kInput) inputs.push_back(&field);
    }
    if (inputs.empty() || random_.one_in(5)) {
      node.fields.push_back(Name(node_field::kInput, name));
    } else {
      random_.pick(inputs)->bytes = name;
    }
    if (choice == 0) return;
    Field tensor = Message(graph_field::kInitializer, Kind::kTensor, {Name(tensor_field::kName, name)});
    refill_tensor(tensor);
    model_.at(model_field::kGraph, Kind::kGraph)
        .fields.push_back(choice == 1 ? tensor : info(graph_field::kInput, name));
  }

  Field info(uint32_t number, const std::string& name) {
    Field made = Message(number, Kind::kValueInfo, {Name(value_info_field::kName, name)});
    change_type(made.at(value_info_field::kType, Kind::kType));
    return made;
  }

  void declare(Field& graph) {
    const std::string name = some_name();
    graph.fields.push_back(info(random_.one_in(2) ? graph_field::kOutput : graph_field::kValueInfo, name));
  }

  void add_node(Field& graph) {
    const std::vector<Field*> nodes = model_.all(Kind::kNode);
    Field node = Message(graph_field::kNode, Kind::kNode, {});
    if (!nodes.empty() && random_.one_in(3)) {
      node.fields = random_.pick(nodes)->fields;
      node.remove(node_field::kOutput);
      node.at(node_field::kInput, Kind::kValueName).bytes = some_name();
    } else {
      node.at(node_field::kOpType, Kind::kBytes).bytes = random_.pick(kSizeOperators);
      const auto* schema = Registry::Builtin().find("", node.fields[0].bytes, INT32_MAX).schema;
      const int count =
          schema->inputs()[0].use == onnx_light::core::Parameter::kVariadic ? 2 : schema->min_inputs;
      for (int i = 0; i < count; ++i) node.fields.push_back(Name(node_field::kInput, some_name()));
    }
    node.fields.push_back(Name(node_field::kOutput, new_name()));
    graph.fields.push_back(std::move(node));
  }

  Field& model_;
  Random& random_;
};

}  // namespace

std::string MutateModel(std::string_view model, Random& random) {
  Field tree = ReadModel(model);
  Mutator mutator(tree, random);
  do {
    mutator.mutate();
  } while (random.one_in(2));
  return Serialize(tree);
}

std::string ChainModels(std::string_view first, std::string_view second, Random& random) {
  Field head = ReadModel(first);
  Field tail = ReadModel(second);
  const std::string fed = Mutator(tail, random).some_name();
  const std::string source = Mutator(head, random).some_name();
  const auto mark = static_cast<char>('a' + random.below(26));
  for (Field* name : tail.all(Kind::kValueName))
    name->bytes += name->bytes.empty() ? "" : std::string(1, mark);
  for (Field* node : tail.all(Kind::kNode)) {
    for (Field& field : node->fields) {
      if (field.number == node_field::kInput && field.bytes == fed + mark) field.bytes = source;
    }
  }
  std::vector<Field>& graph = head.at(model_field::kGraph, Kind::kGraph).fields;
  for (Field& field : tail.at(model_field::kGraph, Kind::kGraph).fields) graph.push_back(std::move(field));
  tail.remove(model_field::kGraph);
  return Serialize(tail) + Serialize(head);
}

}  // namespace fuzz
