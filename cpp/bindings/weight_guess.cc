#include "weight_guess.h"

#include <numeric>

namespace onnx_light::bindings {
namespace {

// Leaving the weights out takes about as long as serializing this many elements.
constexpr double kElementsPerCall = 50'000;
constexpr double kElementsPerNode = 2'000;
// More than this would cost memory.
constexpr double kMostSerialized = 1'000'000;
constexpr double kLargestNegligible = 16;
constexpr double kGoldenRatio = 0.6180339887498949;

struct FieldNames {
  static py::handle Intern(const char* name) { return PyUnicode_InternFromString(name); }

  py::handle attribute = Intern("attribute");
  py::handle data_location = Intern("data_location");
  py::handle dims = Intern("dims");
  py::handle g = Intern("g");
  py::handle initializer = Intern("initializer");
  py::handle node = Intern("node");
  py::handle op_type = Intern("op_type");
  py::handle t = Intern("t");
  py::handle type = Intern("type");
};

const FieldNames& Names() {
  static const FieldNames names;
  return names;
}

// Iterating over a repeated field ends in an exception, which takes longer than a few items do.
py::object ItemAt(py::handle items, size_t index) {
  return py::reinterpret_borrow<py::sequence>(items)[index];
}

// The items of a field, in an order from which no repeating pattern of layers can hide.
class Shuffled {
 public:
  explicit Shuffled(py::handle items)
      : items_(items),
        size_(py::len(items)),
        step_(static_cast<size_t>(static_cast<double>(size_) * kGoldenRatio)) {
    while (std::gcd(step_, size_) != 1) ++step_;
  }

  size_t size() const { return size_; }
  py::object next() { return ItemAt(items_, std::exchange(place_, (place_ + step_) % size_)); }

 private:
  py::handle items_;
  size_t size_;
  size_t step_;
  size_t place_ = 0;
};

class Scales {
 public:
  explicit Scales(double enough) : enough_(enough) {}

  bool is_heavy() const { return total_ >= enough_; }

  // It stands for `share` such graphs.
  void add_graph(py::handle graph, py::handle nodes, double share, int depth) {
    const py::object stored = py::getattr(graph, names_.initializer);
    Shuffled tensors(stored);
    for (size_t left = tensors.size(); left > 0 && !is_settled(); --left) add_tensor(tensors.next(), share);
    // A graph that has weights in its initializers keeps them all there.
    if ((tensors.size() > 0 && total_ > kElementsPerCall) || is_settled() ||
        depth > core::proto::kMaxGraphDepth)
      return;
    // Looking at every node would cost as much as the inference.
    Shuffled sample(nodes);
    const size_t taken = std::min(sample.size(), 4 + sample.size() / 32);
    for (size_t left = taken; left > 0 && !is_settled(); --left)
      add_node(sample.next(), share * static_cast<double>(sample.size()) / static_cast<double>(taken), depth);
  }

 private:
  bool is_settled() const { return has_external_ || is_heavy(); }

  void add_tensor(py::handle tensor, double share) {
    const py::object dims = py::getattr(tensor, names_.dims);
    double count = 1;
    for (size_t axis = py::len(dims); axis-- > 0;) count *= PyLong_AsDouble(ItemAt(dims, axis).ptr());
    if (count <= kLargestNegligible) return;
    // Then the weights are in other files.
    has_external_ |= py::bool_(py::getattr(tensor, names_.data_location));
    if (!has_external_) total_ += count * share;
  }

  void add_node(py::handle node, double share, int depth) {
    const py::object name = py::getattr(node, names_.op_type);
    const auto op_type = name.cast<std::string_view>();
    const bool is_constant = op_type == "Constant";
    if (!is_constant && op_type != "If" && op_type != "Loop" && op_type != "Scan" && op_type != "SequenceMap")
      return;
    const py::object attributes = py::getattr(node, names_.attribute);
    for (size_t i = py::len(attributes); i-- > 0 && !is_settled();) {
      const py::object attribute = ItemAt(attributes, i);
      if (is_constant) {
        add_tensor(py::getattr(attribute, names_.t), share);
      } else if (py::getattr(attribute, names_.type).cast<int>() ==
                 static_cast<int>(core::proto::AttributeType::kGraph)) {
        const py::object graph = py::getattr(attribute, names_.g);
        add_graph(graph, py::getattr(graph, names_.node), share, depth + 1);
      }
    }
  }

  const FieldNames& names_ = Names();
  double enough_;
  double total_ = 0;
  bool has_external_ = false;
};

}  // namespace

bool SeemsHeavy(py::handle graph) {
  const py::object nodes = py::getattr(graph, Names().node);
  Scales scales(
      std::min(kElementsPerCall + kElementsPerNode * static_cast<double>(py::len(nodes)), kMostSerialized));
  scales.add_graph(graph, nodes, 1, 0);
  return scales.is_heavy();
}

}  // namespace onnx_light::bindings
