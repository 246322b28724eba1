#include "values/op_context.h"

#include "onnx_light/errors.h"
#include "values/size_limits.h"

namespace onnx_light::core {

using proto::AttributeType;

void Output::set_rank(int64_t rank) {
  // A rank that comes from a length is not worth the memory, or a refusal.
  if (rank >= 0 && rank <= kMaxRank) set_shape(Dims::Filled(rank, Dim::Unknown()));
}

std::optional<int64_t> Output::small_size() const {
  if (!value_.has_rank()) return std::nullopt;
  int64_t size = 1;
  for (const Dim dim : value_.shape()) {
    if (!dim.is_int() || dim.constant() < 0 || dim.constant() > kMaxContents) return std::nullopt;
    size *= dim.constant();
    if (size > kMaxContents) return std::nullopt;
  }
  return size;
}

void Output::set_contents(Span<Dim> contents) {
  if (small_size() == contents.size()) value_.adopt_contents(arena_.copy(contents));
}

void Output::set_progression(Progression progression) {
  if (!progression.is_known()) return;
  const auto size = small_size();
  if (!size) return value_.set_progression(progression, arena_);
  Dims contents;
  for (int64_t i = 0; i < *size; ++i) contents.push_back(progression.at(i));
  set_contents(contents);
}

void Output::set_measured(const Value& x) {
  value_.measured = arena_.make(Measured{x.shape()});
  value_.is_data_free = true;
}

void OpContext::Fail(const std::string& message) { throw InferenceError(message); }

const proto::Attribute* OpContext::find(std::string_view name, AttributeType type) const {
  const proto::Attribute* attribute = find(name);
  if (attribute && attribute->type != type) fail("attribute '", name, "' has the wrong type");
  return attribute;
}

const proto::Attribute& OpContext::get(std::string_view name, AttributeType type) const {
  const proto::Attribute* attribute = find(name, type);
  if (!attribute) fail("attribute '", name, "' is missing");
  return *attribute;
}

const AttributeSpec& OpContext::schema_default(std::string_view name,
                                               AttributeSpec::Presence presence) const {
  for (const AttributeSpec& spec : call_.schema ? call_.schema->attributes() : Span<AttributeSpec>()) {
    if (spec.presence == presence && spec.name == name) return spec;
  }
  fail("attribute '", name, "' is missing");
}

int64_t OpContext::integer(std::string_view name) const {
  const proto::Attribute* attribute = find(name, AttributeType::kInt);
  return attribute ? attribute->integer : schema_default(name, AttributeSpec::kInteger).integer;
}

int64_t OpContext::integer(std::string_view name, int64_t fallback) const {
  const proto::Attribute* attribute = find(name, AttributeType::kInt);
  return attribute ? attribute->integer : fallback;
}

DType OpContext::dtype(std::string_view name, DType fallback) const {
  const int64_t number = integer(name, 0);
  require(number >= 0 && number <= INT32_MAX, "attribute '", name, "' is no element type: ", number);
  return number == 0 ? fallback : static_cast<DType>(number);
}

double OpContext::real(std::string_view name, double fallback) const {
  const proto::Attribute* attribute = find(name, AttributeType::kFloat);
  return attribute ? attribute->real : fallback;
}

std::string_view OpContext::text(std::string_view name) const {
  const proto::Attribute* attribute = find(name, AttributeType::kString);
  return attribute ? attribute->payload : schema_default(name, AttributeSpec::kString).text;
}

std::string_view OpContext::text(std::string_view name, std::string_view fallback) const {
  const proto::Attribute* attribute = find(name, AttributeType::kString);
  return attribute ? attribute->payload : fallback;
}

Ints OpContext::ints(std::string_view name, Span<int64_t> fallback) const {
  const proto::Attribute* attribute = find(name, AttributeType::kInts);
  return attribute ? attribute->ints() : Ints(fallback);
}

SmallVector<double> OpContext::reals(std::string_view name) const {
  const proto::Attribute* attribute = find(name, AttributeType::kFloats);
  return attribute ? attribute->reals() : SmallVector<double>();
}

SmallVector<std::string_view> OpContext::texts(std::string_view name) const {
  const proto::Attribute* attribute = find(name, AttributeType::kStrings);
  return attribute ? attribute->strings() : SmallVector<std::string_view>();
}

int64_t OpContext::list_size(std::string_view name) const {
  const proto::Attribute* attribute = find(name);
  return attribute ? attribute->list_size() : 0;
}

Value OpContext::tensor(std::string_view name) const {
  const proto::Attribute* attribute = find(name);
  if (attribute && attribute->type == AttributeType::kSparseTensor) {
    return ValueOfTensor(proto::ParseSparseTensor(attribute->payload, arena()), workspace_);
  }
  return ValueOfTensor(proto::ParseTensor(get(name, AttributeType::kTensor).payload, arena()), workspace_);
}

Value OpContext::type(std::string_view name) const {
  const proto::Type type = proto::ParseType(get(name, AttributeType::kTypeProto).payload, arena());
  return ValueOfType(type, arena(),
                     [&](const proto::Dimension& dim) { return DeclaredDim(dim, workspace_.table); });
}

const proto::Graph& OpContext::graph(std::string_view name) const {
  const proto::Graph* graph = get(name, AttributeType::kGraph).graph;
  if (!graph) fail("attribute '", name, "' holds no graph");
  return *graph;
}

void OpContext::require_rank(const Value& value, int64_t rank, const char* what) const {
  if (value.has_rank() && value.rank() != rank)
    fail(what, " must have rank ", rank, ", not rank ", value.rank(), " and shape ", value.shape());
}

void OpContext::require_min_rank(const Value& value, int64_t rank, const char* what) const {
  if (value.has_rank() && value.rank() < rank)
    fail(what, " must have rank at least ", rank, ", not rank ", value.rank(), " and shape ", value.shape());
}

Ints OpContext::axes(Span<int64_t> axes, int64_t rank) const {
  Ints normalised;
  for (const int64_t given : axes) {
    const int64_t index = axis(given, rank);
    require(!normalised.contains(index), "axes ", axes, " name an axis twice");
    normalised.push_back(index);
  }
  return normalised;
}

bool OpContext::need(Requirement::Kind kind, Dim a, Dim b, const Facts* facts) {
  if (facts == kImpossible) return false;
  facts_ = facts;
  if (workspace_.collects_requirements && (a.is_formula() || b.is_formula())) {
    workspace_.requirements.push_back({kind, a, b, &call_.node});
  }
  return true;
}

Dim OpContext::unify_distinct(Dim a, Dim b, const char* what) {
  if (!a.is_known() || !b.is_known()) return a.is_known() ? a : b;
  require(need(Requirement::Kind::kEqual, a, b, AssumeEqual(facts_, a, b)), what, " must match, but ", a,
          " is not ", b);
  return Simpler(a, b);
}

Dims OpContext::unify(Shape a, Shape b, const char* what) {
  require(a.size() == b.size(), what, " must match, but ", a, " and ", b, " differ in rank");
  Dims unified;
  for (int64_t i = 0; i < a.size(); ++i) unified.push_back(unify(a[i], b[i], what));
  return unified;
}

void OpContext::require_at_most(Dim a, Dim b, const char* what) {
  if (!a.is_known() || !b.is_known()) return;
  const Facts* facts = Assume(facts_, b - a, Interval::AtLeast(0));
  // A full set of facts stays as it is, though the need is new.
  if (facts == facts_ && (!workspace_.collects_requirements || proves_at_most(a, b))) return;
  require(need(Requirement::Kind::kAtMost, a, b, facts), what, " needs ", a, " <= ", b);
}

Dim OpContext::broadcast_distinct(Dim a, Dim b) {
  if (workspace_.merges_broadcasts && a.is_formula() && b.is_formula() && !proves_unequal(a, b)) {
    return unify(a, b, "merged dimensions");
  }
  const Dim result = Broadcast(a, b, facts_);
  if (!a.is_known() || !b.is_known()) return result;
  require(need(Requirement::Kind::kBroadcast, a, b, AssumeBroadcast(facts_, a, b)), "dimensions ", a, " and ",
          b, " do not broadcast");
  return result;
}

Dims OpContext::broadcast(Shape a, Shape b) {
  Dims result(a.size() >= b.size() ? a : b);
  for (int64_t back = 1; back <= std::min(a.size(), b.size()); ++back)
    result[-back] = broadcast(a[-back], b[-back]);
  return result;
}

Dims OpContext::broadcast_to(Shape from, Shape to) {
  require(from.size() <= to.size(), "shape ", from, " does not broadcast to ", to);
  Dims result(to);
  for (int64_t back = 1; back <= from.size(); ++back) {
    const Dim dim = from[-back];
    if (dim == 1 || dim == to[-back] || !dim.is_known()) continue;
    if (!MayStretch(dim, to[-back], facts_)) {
      result[-back] = unify(to[-back], dim, "dimensions that cannot stretch");
    } else if (to[-back].is_known()) {
      need(Requirement::Kind::kBroadcastTo, dim, to[-back], facts_);
    }
  }
  return result;
}

bool OpContext::proves_at_most(Dim a, Dim b) const { return ProveAtMost(a, b, facts_); }
bool OpContext::proves_equal(Dim a, Dim b) const { return ProveEqual(a, b, facts_); }
bool OpContext::proves_unequal(Dim a, Dim b) const { return ProveUnequal(a, b, facts_); }

void OpContext::assume(Dim dim, Interval range) {
  const Facts* facts = Assume(facts_, dim, range);
  if (facts != kImpossible) facts_ = facts;
}

Dim OpContext::new_symbol(Cause cause, bool varies, Interval bounds) {
  const std::string_view value = output_count() > 0 ? call_.node.outputs[0] : std::string_view();
  const int32_t origin = workspace_.add_origin({cause, &call_.node, value, {}, varies});
  return workspace_.table.new_symbol(SymbolRole::kOpen, origin, bounds);
}

void OpContext::delegate(Rule rule, const Schema* schema, Span<const Value*> inputs) {
  const Call call{call_.node, schema, kInt64Max, inputs, call_.outputs, facts_};
  OpContext other(workspace_, runner_, call);
  other.adopt(facts_, cause_, tallies_);
  rule(other);
  adopt(other.facts_, other.cause_, other.tallies_);
}

void OpContext::tally(const Value* weights, Shape some, std::initializer_list<Dim> more) {
  Dims factors(some);
  for (const Dim factor : more) factors.push_back(factor);
  tallies_ = arena().make(Tally{weights, arena().copy(factors.span()), tallies_});
}

void OpContext::depends_on(const Value& operand) {
  if (cause_ == Cause::kData || &operand == &kUnknownValue) return;
  if (const Cause cause = CauseOfOpen(operand); cause != Cause::kNoFormula) cause_ = cause;
}

Dim OpContext::new_count(Dim at_most, const Value& source) {
  if (at_most == 0) return 0;
  const int64_t limit = std::max<int64_t>(Bounds(at_most, facts_).hi, 1);
  const Dim count = new_symbol(CauseOfOpen(source), true, {0, limit});
  if (at_most.is_formula()) assume(at_most - count, Interval::AtLeast(0));
  return count;
}

Dim OpContext::count_nonzero(const Value& x) {
  if (x.size() == 0) return 0;
  const auto make = [&] { return new_symbol(CauseOfOpen(x), true); };
  const int32_t id = x.mask().id;
  const Dim count = id == 0 ? make() : workspace_.table.remember({Question::kMaskCount, id}, make).dim;
  assume(x.size() - count, Interval::AtLeast(0));
  return count;
}

void OpContext::rests_on_limit(Dim size, int64_t most) const {
  if (workspace_.collects_requirements)
    workspace_.requirements.push_back({Requirement::Kind::kWithinLimit, size, most, &call_.node});
}

}  // namespace onnx_light::core
