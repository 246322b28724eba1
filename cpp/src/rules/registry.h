#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "values/op_context.h"

namespace onnx_light::core {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";
inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

// The first opset that a rule serves. It also serves all later ones, up to the next rule.
struct Since {
  int64_t opset;
};

// What an operator costs.
enum class Cost : uint8_t {
  kOutputs,   // the memory of its outputs
  kView,      // nothing: output 0 is input 0 in another shape
  kInPlace,   // output 0 can overwrite an input of its size that nothing else reads
  kProducts,  // also the multiply-adds that its rule counts; if it counts none, they are not known
};

// A rule from outside the library. An InferenceError that it throws makes the node a bad one; any
// other exception ends the inference.
using UserRule = std::function<void(OpContext&)>;

struct Registration {
  std::string domain;
  std::string op_type;
  int64_t since;
  UserRule rule;  // null takes the registration back
};

// Built-in and users' rules, by domain, operator and opset. From its first opset on, a user's rule hides
// the built-in ones. A registry never changes, so an inference keeps the one that it began with.
class Registry {
 public:
  struct Entry {
    std::string_view domain;
    std::string_view op_type;
    int64_t since;
    Rule rule;
    Cost cost;
    std::shared_ptr<const Registration> user = nullptr;  // in place of `rule`
  };

  class Domain {
   public:
    Domain(Registry& registry, std::string_view name) : registry_(registry), name_(name) {}
    void add(std::string_view op_type, Since since, Rule rule, Cost cost = Cost::kOutputs);
    void add(std::initializer_list<std::string_view> op_types, Since since, Rule rule,
             Cost cost = Cost::kOutputs);

   private:
    Registry& registry_;
    std::string_view name_;
  };

  struct Match {
    Rule rule = nullptr;
    const Schema* schema = nullptr;
    const UserRule* user_rule = nullptr;
    Cost cost = Cost::kProducts;
  };

  static const Registry& Builtin();
  // With the rules that are registered for the whole process; null until there has been one.
  static std::shared_ptr<const Registry> Current();
  // Changes that one, and returns the rule that had the same domain, operator and first opset.
  static UserRule Register(Registration registration);

  // Has no other rule.
  static std::shared_ptr<const Registry> Of(Registration registration);
  // Those of `base`, or for null the built-in ones, with these changes.
  Registry(const Registry* base, std::vector<Registration> changes);

  Domain domain(std::string_view name) { return {*this, name}; }
  Match find(std::string_view domain, std::string_view op_type, int64_t opset) const;
  // By domain, operator and opset.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  struct Version {
    int64_t since;
    Match match;
  };
  // It lies next to all that it points to, since it is not in the cache when a model first names it.
  struct Operator {
    std::string_view domain;
    std::string_view op_type;
    Span<Version> versions;
  };

  Registry();
  explicit Registry(Entry only);
  void index();
  void add_operator(Span<Entry> rules, Span<Schema> schemas);

  std::vector<Entry> entries_;
  Arena arena_;
  HashTable<const Operator> operators_;
};

// One for each family. They are called by name because linkers drop objects that register themselves.
void RegisterAttentionRules(Registry& registry);
void RegisterConvolutionRules(Registry& registry);
void RegisterControlFlowRules(Registry& registry);
void RegisterElementwiseRules(Registry& registry);
void RegisterGeneratorRules(Registry& registry);
void RegisterIndexingRules(Registry& registry);
void RegisterLayoutRules(Registry& registry);
void RegisterLinearAlgebraRules(Registry& registry);
void RegisterNormalizationRules(Registry& registry);
void RegisterPackingRules(Registry& registry);
void RegisterQuantizationRules(Registry& registry);
void RegisterRecurrentRules(Registry& registry);
void RegisterReductionRules(Registry& registry);
void RegisterReshapeRules(Registry& registry);
void RegisterResizeRules(Registry& registry);
void RegisterSearchingRules(Registry& registry);
void RegisterSequenceRules(Registry& registry);
void RegisterSignalRules(Registry& registry);
void RegisterSlicingRules(Registry& registry);
void RegisterTraditionalMlRules(Registry& registry);
void RegisterTextRules(Registry& registry);
void RegisterTrainingRules(Registry& registry);
void RegisterVisionRules(Registry& registry);
void RegisterOnnxRuntimeRules(Registry& registry);

}  // namespace onnx_light::core
