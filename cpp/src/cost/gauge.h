#pragma once

#include "cost/amount.h"
#include "cost/given_sizes.h"

namespace onnx_light::core {

// Turns dims and values into amounts. A symbol that is no input dim gives way to its upper bound, and
// stays if it has none.
class Gauge {
 public:
  // Bounds that are found while this lives may rest on the condition of a branch or a body.
  class Aside {
   public:
    explicit Aside(Gauge& gauge) : gauge_(gauge), kept_(gauge.learnt_.size()) {}
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside();

   private:
    Gauge& gauge_;
    size_t kept_;
  };

  explicit Gauge(GivenSizes& given) : given_(given) {}

  // `facts` are those of a value of `graph` that has the dims.
  Amount product(const Scope& graph, Span<Dim> factors, const Facts* facts);
  Amount bytes(const Scope& graph, const Value& value) { return bytes(graph, value, value.facts); }
  // For a dim that is settled.
  Amount at_most(const Scope& graph, Dim dim, const Facts* facts);
  void set_ceiling(const Atom& symbol, Dim ceiling);

  GivenSizes& given() const { return given_; }

 private:
  class Widener;

  Amount bytes(const Scope& graph, const Value& value, const Facts* facts);
  Amount sequence_bytes(const Scope& graph, const Value& sequence, const Facts* facts);

  GivenSizes& given_;
  std::unordered_map<const Atom*, Dim> ceilings_;
  std::vector<const Atom*> learnt_;
};

// The bytes that hold so many elements. Those of a string are not known.
Amount BytesOf(Amount elements, DType dtype);

}  // namespace onnx_light::core
