#include "rules/registry.h"

#include <tuple>

namespace onnx_light::core {
namespace {

uint64_t HashOperator(std::string_view domain, std::string_view op_type) {
  return HashMix(HashText(op_type), domain.size());
}

// The last of `versions` that `opset` has reached.
template <class Version>
const Version* Newest(Span<Version> versions, int64_t opset) {
  for (int64_t i = versions.size() - 1; i >= 0; --i) {
    if (versions[i].since <= opset) return &versions[i];
  }
  return nullptr;
}

}  // namespace

void Registry::Domain::add(std::string_view op_type, Since since, Rule rule) {
  registry_.entries_.push_back({name_, op_type, since.opset, rule});
}

void Registry::Domain::add(std::initializer_list<std::string_view> op_types, Since since, Rule rule) {
  for (const std::string_view op_type : op_types) add(op_type, since, rule);
}

Registry::Registry() {
  RegisterAttentionRules(*this);
  RegisterConvolutionRules(*this);
  RegisterControlFlowRules(*this);
  RegisterElementwiseRules(*this);
  RegisterGeneratorRules(*this);
  RegisterIndexingRules(*this);
  RegisterLayoutRules(*this);
  RegisterLinearAlgebraRules(*this);
  RegisterNormalizationRules(*this);
  RegisterPackingRules(*this);
  RegisterQuantizationRules(*this);
  RegisterRecurrentRules(*this);
  RegisterReductionRules(*this);
  RegisterReshapeRules(*this);
  RegisterResizeRules(*this);
  RegisterSearchingRules(*this);
  RegisterSequenceRules(*this);
  RegisterSignalRules(*this);
  RegisterSlicingRules(*this);
  RegisterTraditionalMlRules(*this);
  RegisterOnnxRuntimeRules(*this);
  RegisterTextRules(*this);
  RegisterTrainingRules(*this);
  RegisterVisionRules(*this);

  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.domain, a.op_type, a.since) < std::tie(b.domain, b.op_type, b.since);
  });
  using Name = std::pair<std::string_view, std::string_view>;
  const Span<Schema> schemas = AllSchemas();
  const Entry* end = entries_.data() + entries_.size();
  const Schema* schema = schemas.begin();
  for (const Entry* entry = entries_.data(); entry != end;) {
    const Name name(entry->domain, entry->op_type);
    const Entry* first_entry = entry;
    while (entry != end && Name(entry->domain, entry->op_type) == name) ++entry;
    while (schema != schemas.end() && Name(schema->domain, schema->name) < name) ++schema;
    const Schema* first_schema = schema;
    while (schema != schemas.end() && Name(schema->domain, schema->name) == name) ++schema;
    const Operator op{{first_entry, entry - first_entry}, {first_schema, schema - first_schema}};
    operators_.find_or_add(
        HashOperator(name.first, name.second), [](const Operator&) { return false; },
        [&] { return arena_.make(op); });
  }
}

const Registry& Registry::Builtin() {
  static const Registry registry;
  return registry;
}

Registry::Match Registry::find(std::string_view domain, std::string_view op_type, int64_t opset) const {
  const Operator* op = operators_.find(HashOperator(domain, op_type), [&](const Operator& other) {
    return other.rules[0].op_type == op_type && other.rules[0].domain == domain;
  });
  const Entry* entry = op ? Newest(op->rules, opset) : nullptr;
  return entry ? Match{entry->rule, Newest(op->schemas, opset)} : Match{};
}

}  // namespace onnx_light::core
