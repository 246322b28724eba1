#pragma once

// What a model costs to run, as numbers or as formulas of the input dims.

#include "cost/operations.h"
#include "cost/timeline.h"
#include "cost/weights.h"

namespace onnx_light::core {

// Its dims live as long as the analysis.
class CostReport {
 public:
  struct Node {
    const Moment* moment;
    Amount macs;
    Weight weight;
    // The most that is alive while it, or a node inside it, runs.
    Amount peak;
    std::vector<Node> inner;
  };

  // Throws std::invalid_argument for a name that is no dim, and for sizes at which the model cannot run.
  // See GivenSizes for `sought`.
  CostReport(Solver& solver, const Sizes& sizes, bool reuses, const Atom* sought = nullptr);
  CostReport(const CostReport&) = delete;
  CostReport& operator=(const CostReport&) = delete;

  const Amount& macs() const { return operations_.total(); }
  const Weight& weights() const { return weights_.total(); }
  // The main graph's nodes, in the order in which they run.
  std::vector<Node> nodes() const;
  // The operators whose multiply-adds are not known, each once.
  std::vector<std::string> uncounted() const;
  // The values whose size is not known.
  std::vector<Located> unsized() const;
  // What is alive at one of `peaks`, in the order in which it was made.
  std::vector<const Buffer*> alive_at(const Moment& moment) const;
  // What holds of the dims in the formulas.
  const Facts* facts() const { return given_.facts(); }

  Amount input_bytes;
  Amount output_bytes;
  // The parts of those two that are a decoder's cache, and by how much it grows with each token.
  Amount cache_input_bytes;
  Amount cache_output_bytes;
  Amount cache_bytes_per_token;
  Amount peak_bytes;
  std::vector<const Moment*> peaks;

 private:
  // Sums are longer than dims.
  class LongFormulas {
   public:
    explicit LongFormulas(DimTable& table);
    LongFormulas(const LongFormulas&) = delete;
    LongFormulas& operator=(const LongFormulas&) = delete;
    ~LongFormulas() { table_.set_limits(usual_); }

   private:
    DimTable& table_;
    DimTable::Limits usual_;
  };

  CostReport(const LongFormulas&, Solver& solver, const Sizes& sizes, bool reuses, const Atom* sought);
  void measure_interface(const Scope& main);
  void find_peak();

  GivenSizes given_;
  Gauge gauge_;
  Timeline timeline_;
  Operations operations_;
  Weights weights_;
};

}  // namespace onnx_light::core
