#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "symbolic/prover.h"
#include "values/schema.h"
#include "values/workspace.h"

namespace onnx_light::core {

class OpContext;
using Rule = void (*)(OpContext&);

struct GraphOutcome {
  std::vector<Value> outputs;
  std::vector<std::string> errors;
};

// How a rule has a subgraph inferred, in the scope of its node.
class GraphRunner {
 public:
  virtual GraphOutcome infer_subgraph(const proto::Graph& graph, Span<Value> inputs, const Facts* facts) = 0;
  // How often the graph that was last inferred runs in one run of the node: 0 or 1 for a branch.
  virtual void count_runs(const proto::Graph& graph, Dim runs) = 0;
  virtual void report(std::vector<std::string> errors) = 0;

 protected:
  ~GraphRunner() = default;
};

// What a rule has counted for the cost model: the product of `factors`.
struct Tally {
  // The input that holds this many parameters; null for multiply-adds.
  const Value* weights;
  Span<Dim> factors;
  const Tally* next;
};

// A tensor that a rule is describing.
class Output {
 public:
  Output(Value& value, Arena& arena) : value_(value), arena_(arena) {}

  // Dim::Unknown() leaves a dim open.
  void set_shape(Shape shape) { value_.set_shape(shape, arena_); }
  void set_shape(std::initializer_list<Dim> dims) {
    set_shape(Shape(dims.begin(), static_cast<int64_t>(dims.size())));
  }
  void set_scalar() { value_.adopt_shape({}); }
  // A rank whose dims are all open.
  void set_rank(int64_t rank);
  // The number of elements, when the rank is not known.
  void set_size(Dim size) { value_.set_size(size, arena_); }

  // The element count, if the shape is set, all numbers, and small enough to have contents.
  std::optional<int64_t> small_size() const;
  // Ignored unless there are small_size() of them.
  void set_contents(Span<Dim> contents);
  // Sets the contents instead if the tensor is small. The shape must be set first.
  void set_progression(Progression progression);

  // For a tensor whose elements are 0 in as many places as those of `x`, and 1 where those are.
  void keep_mask(const Value& x) {
    if (x.mask().id != 0)
      value_.set_mask({x.mask().id, x.mask().is_binary || value_.dtype() == DType::kBool});
  }
  void set_long_list(Span<int64_t> list) { value_.adopt_long_list(arena_.make(arena_.copy(list))); }
  void set_pieces(Span<Value> pieces) { value_.adopt_pieces(arena_.make(arena_.copy(pieces))); }
  // Says that the contents are computed from the dims of `x`.
  void set_measured(const Value& x);

  const Value& value() const { return value_; }

 private:
  Value& value_;
  Arena& arena_;
};

// What a rule sees of its node. A failed requirement throws, and the walk adds the node, its
// operator and its inputs to the message.
class OpContext {
 public:
  struct Call {
    const proto::Node& node;
    const Schema* schema;  // null outside the standard
    int64_t opset;
    Span<const Value*> inputs;  // null where omitted
    Span<Value*> outputs;
    const Facts* facts;
  };
  OpContext(Workspace& workspace, GraphRunner& runner, const Call& call)
      : workspace_(workspace), runner_(runner), call_(call), facts_(call.facts) {}

  // Values

  // The version at which the node's domain is imported.
  int64_t opset() const { return call_.opset; }
  int64_t input_count() const { return call_.inputs.size(); }
  int64_t output_count() const { return call_.node.outputs.size(); }
  bool has_input(int64_t index) const { return index < input_count() && call_.inputs[index]; }
  bool has_output(int64_t index) const {
    return index < output_count() && !call_.node.outputs[index].empty();
  }
  // Nothing is known of an omitted input.
  const Value& input(int64_t index) const { return has_input(index) ? *call_.inputs[index] : kUnknownValue; }

  // An output that the node does not have may be set all the same.
  Output output(int64_t index, DType dtype) { return {slot(index).become_tensor(dtype), arena()}; }
  // An output with the shape of `like`, and its type unless another is given.
  Output output_like(int64_t index, const Value& like) { return output_like(index, like, like.dtype()); }
  Output output_like(int64_t index, const Value& like, DType dtype) {
    Value& value = slot(index).become_tensor(dtype);
    if (like.has_rank()) {
      value.adopt_shape(like.shape());
    } else {
      value.set_size(like.size(), arena());
    }
    return {value, arena()};
  }
  void set_output(int64_t index, const Value& value) { slot(index) = value; }
  // What has been set so far.
  const Value& result(int64_t index) { return slot(index); }

  // Attributes. Without a fallback, a missing one takes the schema's default or is an error.

  bool has(std::string_view name) const { return find(name) != nullptr; }
  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  DType dtype(std::string_view name, DType fallback) const;
  double real(std::string_view name, double fallback) const;
  std::string_view text(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  // A missing list is empty.
  Ints ints(std::string_view name, Span<int64_t> fallback = {}) const;
  SmallVector<double> reals(std::string_view name) const;
  SmallVector<std::string_view> texts(std::string_view name) const;
  int64_t list_size(std::string_view name) const;
  // A dense or sparse tensor.
  Value tensor(std::string_view name) const;
  Value type(std::string_view name) const;
  const proto::Graph& graph(std::string_view name) const;

  // Checks

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    Fail(Text(parts...));
  }
  template <class... Parts>
  void require(bool condition, const Parts&... parts) const {
    if (!condition) fail(parts...);
  }
  // Passes if the rank is unknown.
  void require_rank(const Value& value, int64_t rank, const char* what) const;
  void require_min_rank(const Value& value, int64_t rank, const char* what) const;
  // `axis` counted from the front.
  int64_t axis(int64_t axis, int64_t rank) const {
    if (axis < -rank || axis >= rank) fail("axis ", axis, " is out of range for rank ", rank);
    return axis < 0 ? axis + rank : axis;
  }
  // The same for a list, which may not name an axis twice.
  Ints axes(Span<int64_t> axes, int64_t rank) const;

  // Needs. Each rejects what is provably false, and otherwise becomes a fact for the outputs and all
  // that follows from them. State only what every runtime refuses to run without.

  // Returns the more telling of two dims that must be equal. Either may be unknown.
  Dim unify(Dim a, Dim b, const char* what) { return a == b ? a : unify_distinct(a, b, what); }
  Dims unify(Shape a, Shape b, const char* what);
  void require_at_most(Dim a, Dim b, const char* what);
  Dim broadcast(Dim a, Dim b) { return a == b || b == 1 ? a : a == 1 ? b : broadcast_distinct(a, b); }
  Dims broadcast(Shape a, Shape b);
  // `from` must stretch to `to`, which is returned.
  Dims broadcast_to(Shape from, Shape to);

  // Reasoning under the facts that hold here; see also symbolic/prover.h.

  const Facts* facts() const { return facts_; }
  Dim max(Dim a, Dim b) const { return Max(a, b, facts_); }
  Dim min(Dim a, Dim b) const { return Min(a, b, facts_); }
  bool proves_at_most(Dim a, Dim b) const;
  bool proves_equal(Dim a, Dim b) const;
  bool proves_unequal(Dim a, Dim b) const;
  // Adds a fact that is true of the outputs and asks nothing of the inputs.
  void assume(Dim dim, Interval range);

  // A size that depends on the data, and so replaces whatever the file declares.
  // If only the elements of `source` decide it, that is to blame.
  Dim new_count(Dim at_most = Dim::Unknown(), const Value& source = kUnknownValue);
  // The number of elements of `x` that are not 0: one symbol, however often it is asked for.
  Dim count_nonzero(const Value& x);
  // Says that what the rule leaves open depends on the data, not on a missing formula.
  void depends_on_data() { cause_ = Cause::kData; }
  // The same, but only if the elements of `operand` do.
  void depends_on(const Value& operand);
  void reaches_limit() { cause_ = Cause::kLimit; }

  // Treats this node as another operator at its newest opset, with these inputs.
  void delegate(Rule rule, const Schema* schema, Span<const Value*> inputs);

  // Records that a formula of this node holds only while `size` is at most `most`.
  void rests_on_limit(Dim size, int64_t most) const;

  // Costs, which only an analysis keeps.

  bool counts_costs() const { return workspace_.collects_requirements; }
  // Adds the product of all these to the node's multiply-adds. An unknown one leaves the node uncounted.
  void count_macs(Shape some, std::initializer_list<Dim> more = {}) {
    if (counts_costs()) tally(nullptr, some, more);
  }
  void count_macs(std::initializer_list<Dim> factors) { count_macs({}, factors); }
  // For weights whose number of elements is not that of their parameters.
  void count_parameters(int64_t input, std::initializer_list<Dim> factors) {
    if (counts_costs() && has_input(input)) tally(call_.inputs[input], {}, factors);
  }
  // The scales and zero points of a quantization are no parameters.
  void has_scales(std::initializer_list<int64_t> inputs) {
    for (const int64_t input : inputs) count_parameters(input, {0});
  }

  // For rules with subgraphs, and for the walk.

  GraphRunner& runner() const { return runner_; }
  Workspace& workspace() const { return workspace_; }
  Arena& arena() const { return workspace_.arena(); }
  const proto::Node& node() const { return call_.node; }
  Cause cause() const { return cause_; }
  const Tally* tallies() const { return tallies_; }
  const Call& call() const { return call_; }
  // Goes on from what another run of the same node found.
  void adopt(const Facts* facts, Cause cause, const Tally* tallies = nullptr) {
    facts_ = facts;
    cause_ = cause;
    tallies_ = tallies;
  }
  bool has_data_free_inputs() const {
    for (const Value* input : call_.inputs) {
      if (input && !input->is_data_free) return false;
    }
    return !call_.node.has_graph;
  }
  // A symbol that arises at this node; see Origin for `varies`.
  Dim new_symbol(Cause cause, bool varies, Interval bounds = Interval::AtLeast(0));

 private:
  [[noreturn]] static void Fail(const std::string& message);

  Value& slot(int64_t index) { return index < output_count() ? *call_.outputs[index] : unused_; }
  const proto::Attribute* find(std::string_view name) const { return call_.node.attribute(name); }
  const proto::Attribute* find(std::string_view name, proto::AttributeType type) const;
  const proto::Attribute& get(std::string_view name, proto::AttributeType type) const;
  const AttributeSpec& schema_default(std::string_view name, AttributeSpec::Presence presence) const;

  void tally(const Value* weights, Shape some, std::initializer_list<Dim> more);
  Dim unify_distinct(Dim a, Dim b, const char* what);
  Dim broadcast_distinct(Dim a, Dim b);
  // Takes on `facts` for a requirement; false if they cannot hold.
  bool need(Requirement::Kind kind, Dim a, Dim b, const Facts* facts);

  Workspace& workspace_;
  GraphRunner& runner_;
  const Call& call_;
  const Facts* facts_;
  const Tally* tallies_ = nullptr;
  Cause cause_ = Cause::kNoFormula;
  Value unused_;
};

}  // namespace onnx_light::core
