#include "onnx_light/onnx_optim/rules.h"

#include <mutex>

#include "api/conversions.h"
#include "api/symbolic_dims.h"
#include "proto/fields.h"

namespace onnx_light::onnx_optim {
namespace {

// An index that was negative stays out of range.
int64_t Position(size_t index) { return static_cast<int64_t>(std::min<size_t>(index, INT32_MAX)); }

template <class Item, class List>
std::vector<Item> ToVector(const List& items) {
  return std::vector<Item>(items.begin(), items.end());
}

class RuleBook {
 public:
  static RuleBook& Global() {
    static auto* const book = new RuleBook;  // threads may still infer while the process exits
    return *book;
  }

  ShapeRule exchange(std::string_view domain, std::string_view op_type, ShapeRule rule) {
    const std::lock_guard lock(mutex_);
    return std::exchange(rules_[Key(core::proto::CanonicalDomain(domain), op_type)], std::move(rule));
  }

  ShapeRule find(std::string_view domain, std::string_view op_type) {
    const std::lock_guard lock(mutex_);
    const auto found = rules_.find(Key(domain, op_type));
    return found == rules_.end() ? nullptr : found->second;
  }

 private:
  using Key = std::pair<std::string, std::string>;

  std::mutex mutex_;
  std::map<Key, ShapeRule> rules_;
};

}  // namespace

int64_t RuleContext::Opset() const { return op_.opset(); }
size_t RuleContext::InputCount() const { return static_cast<size_t>(op_.input_count()); }
size_t RuleContext::OutputCount() const { return static_cast<size_t>(op_.output_count()); }
bool RuleContext::HasInput(size_t index) const { return op_.has_input(Position(index)); }
TensorType RuleContext::Dtype(size_t input) const { return PublicType(op_.input(Position(input))); }

std::optional<SymbolicShape> RuleContext::Shape(size_t input) const {
  const core::Value& value = op_.input(Position(input));
  return value.has_rank() ? std::optional(Outer(value.shape())) : std::nullopt;
}

SymbolicDim RuleContext::Dim(size_t input, int64_t axis) const {
  return Outer(op_.input(Position(input)).dim(std::max(axis, -core::kMaxRank - 1)));
}

std::optional<std::vector<SymbolicDim>> RuleContext::Contents(size_t input) const {
  const core::Value& value = op_.input(Position(input));
  return value.has_contents() && IsIndexType(value.dtype()) ? std::optional(Outer(value.contents()))
                                                            : std::nullopt;
}

bool RuleContext::HasAttribute(std::string_view name) const { return op_.has(name); }
int64_t RuleContext::Int(std::string_view name, int64_t fallback) const {
  return op_.integer(name, fallback);
}
double RuleContext::Float(std::string_view name, double fallback) const { return op_.real(name, fallback); }
std::string RuleContext::String(std::string_view name, std::string_view fallback) const {
  return std::string(op_.text(name, fallback));
}
std::vector<int64_t> RuleContext::Ints(std::string_view name) const {
  return ToVector<int64_t>(op_.ints(name));
}
std::vector<double> RuleContext::Floats(std::string_view name) const {
  return ToVector<double>(op_.reals(name));
}
std::vector<std::string> RuleContext::Strings(std::string_view name) const {
  return ToVector<std::string>(op_.texts(name));
}

void RuleContext::SetOutput(size_t index, TensorType dtype, const std::optional<SymbolicShape>& shape) {
  core::Value value = core::ValueOfPublicType(dtype, op_.arena());
  if (shape) {
    if (value.kind() == core::ValueKind::kUnknown) value = core::Value::Tensor({});
    op_.require(value.is_tensor(), "the rule gives a shape to a ", TypeName(value));
    core::Output(value, op_.arena()).set_shape(Inner(*shape));
  }
  op_.set_output(Position(index), value);
}

SymbolicDim RuleContext::Unify(SymbolicDim a, SymbolicDim b) {
  return Outer(op_.unify(Inner(a), Inner(b), "dimensions"));
}
void RuleContext::RequireAtMost(SymbolicDim a, SymbolicDim b) {
  op_.require_at_most(Inner(a), Inner(b), "the rule");
}
SymbolicShape RuleContext::Broadcast(const SymbolicShape& a, const SymbolicShape& b) {
  return Outer(op_.broadcast(Inner(a), Inner(b)));
}
SymbolicDim RuleContext::NewCount(SymbolicDim at_most) { return Outer(op_.new_count(Inner(at_most))); }

ShapeRule RegisterRule(std::string_view domain, std::string_view op_type, ShapeRule rule) {
  return RuleBook::Global().exchange(domain, op_type, std::move(rule));
}

}  // namespace onnx_light::onnx_optim

namespace onnx_light::core {

UserRule FindRegisteredRule(const OperatorQuery& query) {
  onnx_optim::ShapeRule rule = onnx_optim::RuleBook::Global().find(query.domain, query.op_type);
  if (!rule) return nullptr;
  return [rule = std::move(rule)](OpContext& op) {
    onnx_optim::RuleContext context(op);
    rule(context);
  };
}

}  // namespace onnx_light::core
