#include "onnx_light/onnx_optim/rules.h"

#include "api/conversions.h"
#include "api/rule_values.h"
#include "api/symbolic_dims.h"

namespace onnx_light::onnx_optim {
namespace {

// An index that was negative stays out of range.
int64_t Position(size_t index) { return static_cast<int64_t>(std::min<size_t>(index, INT32_MAX)); }

template <class Item, class List>
std::vector<Item> ToVector(const List& items) {
  return std::vector<Item>(items.begin(), items.end());
}

RuleTensor Described(const core::Value& value) {
  RuleTensor tensor;
  tensor.dtype = PublicType(value);
  if (value.has_rank()) tensor.shape = Outer(value.shape());
  if (!value.has_contents()) return tensor;
  if (IsFloat(value.dtype())) {
    tensor.floats = core::NumbersOf(value.contents());
  } else {
    tensor.contents = Outer(value.contents());
  }
  return tensor;
}

// Its methods are virtual so that a rule from another shared library runs this copy of the core.
class Context final : public RuleContext {
 public:
  explicit Context(core::OpContext& op) : op_(op) {}

  int64_t Opset() const override { return op_.opset(); }
  size_t InputCount() const override { return static_cast<size_t>(op_.input_count()); }
  size_t OutputCount() const override { return static_cast<size_t>(op_.output_count()); }
  bool HasInput(size_t index) const override { return op_.has_input(Position(index)); }

  RuleTensor Input(size_t index) const override { return Described(op_.input(Position(index))); }
  SymbolicDim Dim(size_t input, int64_t axis) const override {
    return Outer(op_.input(Position(input)).dim(std::max(axis, -core::kMaxRank - 1)));
  }
  RuleTensor Item(size_t input) const override { return Described(ItemOf(op_.input(Position(input)))); }
  SymbolicDim Length(size_t input) const override { return Outer(op_.input(Position(input)).length()); }

  bool HasAttribute(std::string_view name) const override { return op_.has(name); }
  int64_t Int(std::string_view name, int64_t fallback) const override { return op_.integer(name, fallback); }
  double Float(std::string_view name, double fallback) const override { return op_.real(name, fallback); }
  std::string String(std::string_view name, std::string_view fallback) const override {
    return std::string(op_.text(name, fallback));
  }
  std::vector<int64_t> Ints(std::string_view name) const override {
    return ToVector<int64_t>(op_.ints(name));
  }
  std::vector<double> Floats(std::string_view name) const override {
    return ToVector<double>(op_.reals(name));
  }
  std::vector<std::string> Strings(std::string_view name) const override {
    return ToVector<std::string>(op_.texts(name));
  }
  RuleTensor Tensor(std::string_view name) const override { return Described(op_.tensor(name)); }
  AttributeProto Attribute(std::string_view name) const override {
    const core::proto::Attribute* given = op_.node().attribute(name);
    if (!given) op_.fail("attribute '", name, "' is missing");
    AttributeProto attribute;
    op_.require(attribute.ParseFromString(given->bytes), "attribute '", name, "' is malformed");
    attribute.set_name(std::string(name));  // inside a function, the bytes are the caller's
    return attribute;
  }

  void SetOutput(size_t index, TensorType dtype, const std::optional<SymbolicShape>& shape) override {
    set(index, dtype, shape, core::Dim::Unknown());
  }
  void SetContents(size_t index, const std::vector<SymbolicDim>& contents) override {
    SetRuleContents(op_, Position(index), Inner(contents));
  }
  void SetSequence(size_t index, TensorType item_dtype, const std::optional<SymbolicShape>& item_shape,
                   SymbolicDim length) override {
    set(index, SequenceOf(item_dtype), item_shape, Inner(length));
  }

  SymbolicDim Unify(SymbolicDim a, SymbolicDim b) override {
    return Outer(op_.unify(Inner(a), Inner(b), "dimensions"));
  }
  void RequireAtMost(SymbolicDim a, SymbolicDim b) override {
    op_.require_at_most(Inner(a), Inner(b), "the rule");
  }
  SymbolicShape Broadcast(const SymbolicShape& a, const SymbolicShape& b) override {
    return Outer(op_.broadcast(Inner(a), Inner(b)));
  }
  SymbolicDim NewCount(SymbolicDim at_most) override { return Outer(op_.new_count(Inner(at_most))); }
  void AssumeAtMost(SymbolicDim a, SymbolicDim b) override {
    op_.assume(Inner(b) - Inner(a), core::Interval::AtLeast(0));
  }
  void CountMacs(SymbolicDim count) override { op_.count_macs({Inner(count)}); }

 private:
  void set(size_t index, TensorType dtype, const std::optional<SymbolicShape>& shape, core::Dim length) {
    const core::Dims dims = shape ? Inner(*shape) : core::Dims();
    op_.set_output(Position(index),
                   core::ValueOfPublicType(dtype, shape ? std::optional(dims.span()) : std::nullopt, length,
                                           op_.arena()));
  }

  core::OpContext& op_;
};

struct Adapter {
  void operator()(core::OpContext& op) const {
    Context context(op);
    rule(context);
  }

  ShapeRule rule;
};

core::Registration RegistrationOf(const RuleRegistry::Entry& entry) {
  return {entry.domain, entry.op_type, entry.since,
          entry.rule ? core::UserRule(Adapter{entry.rule}) : nullptr};
}

}  // namespace

ShapeRule RegisterRule(std::string_view domain, std::string_view op_type, ShapeRule rule, int64_t since) {
  const core::UserRule replaced = core::Registry::Register(
      RegistrationOf({std::string(domain), std::string(op_type), std::move(rule), since}));
  const auto* adapter = replaced.target<Adapter>();
  return adapter ? adapter->rule : nullptr;
}

}  // namespace onnx_light::onnx_optim

namespace onnx_light::core {

std::shared_ptr<const Registry> RegistryWith(const onnx_optim::RuleRegistry& rules) {
  std::shared_ptr<const Registry> current = Registry::Current();
  if (rules.Entries().empty()) return current;
  std::vector<Registration> changes;
  changes.reserve(rules.Entries().size());
  for (const auto& entry : rules.Entries()) changes.push_back(onnx_optim::RegistrationOf(entry));
  return std::make_shared<const Registry>(current.get(), std::move(changes));
}

}  // namespace onnx_light::core
