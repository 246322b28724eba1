#include "rules/registry.h"

#include <mutex>
#include <tuple>

#include "proto/fields.h"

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

// Users' entries come last, where Newest looks first.
bool Precedes(const Registry::Entry& a, const Registry::Entry& b) {
  return std::tuple(a.domain, a.op_type, !a.rule, a.since) <
         std::tuple(b.domain, b.op_type, !b.rule, b.since);
}

Registry::Entry EntryFor(Registration registration) {
  registration.domain = std::string(proto::CanonicalDomain(registration.domain));
  const auto user = std::make_shared<const Registration>(std::move(registration));
  return {user->domain, user->op_type, user->since, nullptr, Cost::kProducts, user};
}

struct ProcessRules {
  static ProcessRules& Get() {
    static auto* const rules = new ProcessRules;  // threads may still infer while the process exits
    return *rules;
  }

  std::mutex mutex;
  std::shared_ptr<const Registry> registry;
};

}  // namespace

void Registry::Domain::add(std::string_view op_type, Since since, Rule rule, Cost cost) {
  registry_.entries_.push_back({name_, op_type, since.opset, rule, cost});
}

void Registry::Domain::add(std::initializer_list<std::string_view> op_types, Since since, Rule rule,
                           Cost cost) {
  for (const std::string_view op_type : op_types) add(op_type, since, rule, cost);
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

  std::sort(entries_.begin(), entries_.end(), Precedes);
  index();
}

Registry::Registry(const Registry* base, std::vector<Registration> changes)
    : entries_((base ? *base : Builtin()).entries_) {
  for (Registration& change : changes) {
    Entry entry = EntryFor(std::move(change));
    const auto [first, end] = std::equal_range(entries_.begin(), entries_.end(), entry, Precedes);
    const auto place = entries_.erase(first, end);
    if (entry.user->rule) entries_.insert(place, std::move(entry));
  }
  index();
}

Registry::Registry(Entry only) : entries_{std::move(only)} { index(); }

std::shared_ptr<const Registry> Registry::Of(Registration registration) {
  return std::shared_ptr<const Registry>(new Registry(EntryFor(std::move(registration))));
}

void Registry::index() {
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
    add_operator({first_entry, entry - first_entry}, {first_schema, schema - first_schema});
  }
}

void Registry::add_operator(Span<Entry> rules, Span<Schema> schemas) {
  Ints opsets;
  for (const Entry& entry : rules) opsets.push_back(entry.since);
  for (const Schema& schema : schemas) opsets.push_back(schema.since);
  std::sort(opsets.begin(), opsets.end());
  opsets.resize(std::unique(opsets.begin(), opsets.end()) - opsets.begin());
  SmallVector<Version> versions;
  for (const int64_t opset : opsets) {
    const Entry* entry = Newest(rules, opset);
    if (!entry) continue;
    versions.push_back({opset, entry->user
                                   ? Match{nullptr, nullptr, &entry->user->rule}
                                   : Match{entry->rule, Newest(schemas, opset), nullptr, entry->cost}});
  }
  const Span<Version> stored = arena_.copy(versions.span());
  const Operator op{rules[0].domain, arena_.copy(rules[0].op_type), stored};
  operators_.find_or_add(
      HashOperator(op.domain, op.op_type), [](const Operator&) { return false; },
      [&] { return arena_.make(op); });
}

const Registry& Registry::Builtin() {
  static const auto* const registry = new Registry;  // threads may still infer while the process exits
  return *registry;
}

std::shared_ptr<const Registry> Registry::Current() {
  ProcessRules& process = ProcessRules::Get();
  const std::lock_guard lock(process.mutex);
  return process.registry;
}

UserRule Registry::Register(Registration registration) {
  ProcessRules& process = ProcessRules::Get();
  const Entry wanted = EntryFor({registration.domain, registration.op_type, registration.since, nullptr});
  // It outlives the lock, since destroying a rule runs a user's code.
  std::shared_ptr<const Registry> old;
  {
    const std::lock_guard lock(process.mutex);
    old = process.registry;
    process.registry = std::make_shared<const Registry>(old.get(), std::vector{std::move(registration)});
  }
  if (!old) return nullptr;
  const auto [first, end] = std::equal_range(old->entries_.begin(), old->entries_.end(), wanted, Precedes);
  return first == end ? nullptr : first->user->rule;
}

Registry::Match Registry::find(std::string_view domain, std::string_view op_type, int64_t opset) const {
  const Operator* op = operators_.find(HashOperator(domain, op_type), [&](const Operator& other) {
    return SameText(other.op_type, op_type) && SameText(other.domain, domain);
  });
  const Version* version = op ? Newest(op->versions, opset) : nullptr;
  return version ? version->match : Match();
}

}  // namespace onnx_light::core
