// Operators that change the shape and keep the order of the elements.

#include "rules/common.h"

namespace onnx_light::core {
namespace {

void Rearranged(Output& y, const Value& x, Shape shape) {
  y.set_shape(shape);
  y.keep_mask(x);
  if (x.has_contents()) y.set_contents(x.contents());
  if (x.has_progression()) y.set_progression(x.progression());
}

// Two products, with the factors that they share set apart, so that sums need not be multiplied out.
struct Cancelled {
  Cancelled(Shape x, Shape target) : above(x) {
    for (const Dim dim : target) {
      const Dim* same = dim.is_formula() ? std::find(above.begin(), above.end(), dim) : above.end();
      (same == above.end() ? below : shared).push_back(dim);
      if (same != above.end()) above.erase(same - above.begin());
    }
  }
  Dims above;
  Dims below;
  Dims shared;
};

bool AllPositive(const OpContext& op, Shape dims) {
  return std::all_of(dims.begin(), dims.end(), [&](Dim dim) { return op.proves_at_most(1, dim); });
}

void RequireSameCount(OpContext& op, Shape factors, Shape target) {
  const Cancelled parts(factors, target);
  const Dim above = Product(parts.above);
  const Dim below = Product(parts.below);
  if (above == below) return;
  const Dim shared = AllPositive(op, parts.shared) ? 1 : Product(parts.shared);
  op.unify(above * shared, below * shared, "the element counts");
}

// Whether a computed entry can be -1 while no other computed entry is 0.
bool MayBeWildcard(const OpContext& op, Shape target, int64_t axis) {
  if (op.proves_at_most(0, target[axis])) return false;
  const Facts* facts = op.facts();
  for (const Dim other : target) {
    if (other.is_formula() && !TraitsOf(other).element && op.proves_at_most(0, other))
      facts = Assume(facts, other, Interval::AtLeast(1));
  }
  return !ProveAtMost(0, target[axis], facts);
}

// The dim of `x` that was made from this run-time number, or Unknown. If the number is -1, `x` is empty,
// and the -1 comes out as that dim too.
Dim SizeMadeOf(const OpContext& op, const Value& x, Dim number) {
  const auto is_same = [&](Dim dim) {
    return TraitsOf(dim).anonymous && op.proves_equal(dim, op.max(number, 0));
  };
  const Dim* found = std::find_if(x.shape().begin(), x.shape().end(), is_same);
  return found == x.shape().end() ? Dim::Unknown() : *found;
}

void Reshape(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require_rank(op.input(1), 1, "the shape");
  const auto target = ListArgument(op, 1, "shape");
  if (!target) {
    op.depends_on(op.input(1));
    return y.set_size(x.size());
  }
  const Shape given = *target;
  Dims shape(given);
  const bool zero_copies = op.integer("allowzero", 0) == 0;
  const int64_t wildcards = std::count(shape.begin(), shape.end(), -1);
  op.require(wildcards <= 1, "the target ", shape, " has more than one -1");

  // The entries that are -1, or that could be something other than a size.
  Ints open;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    Dim& entry = shape[axis];
    if (entry == 0 && zero_copies) {
      op.require(!x.has_rank() || axis < x.rank(), "the target has a 0 past the input's rank");
      entry = x.dim(axis);
    } else if (entry.is_int()) {
      op.require(entry.constant() >= -1, "the target ", shape, " has a negative entry");
      if (entry == -1) open.push_back(axis);
    } else if (!entry.is_known() || TraitsOf(entry).element) {
      if (op.proves_at_most(zero_copies ? 1 : 0, entry)) continue;
      if (const Dim size = zero_copies ? SizeMadeOf(op, x, entry) : Dim::Unknown(); size.is_known()) {
        entry = size;
        continue;
      }
      op.depends_on(op.input(1));
      open.push_back(axis);
    } else if (wildcards == 0 && MayBeWildcard(op, given, axis)) {
      open.push_back(axis);
    }
  }

  const Dims whole{x.has_rank() ? 1 : x.size()};
  const Shape factors = x.has_rank() ? x.shape() : whole.span();
  if (open.empty()) RequireSameCount(op, factors, shape);
  for (const int64_t axis : open) shape[axis] = Dim::Unknown();
  if (open.size() == 1) {
    Dims others(shape);
    others.erase(open[0]);
    if (wildcards == 1) {
      for (const Dim dim : others) op.require_at_most(zero_copies ? 1 : 0, dim, "a target with -1");
    }
    if (wildcards == 1 ? !others.contains(0) : AllPositive(op, others)) {
      const Cancelled parts(factors, others);
      shape[open[0]] = DivideEvenly(op, Product(parts.above), Product(parts.below));
    }
  }
  Rearranged(y, x, shape);
}

void Flatten(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const int64_t given = op.integer("axis");
  if (!x.has_rank()) return given == 0 ? y.set_shape({1, x.size()}) : y.set_rank(2);
  const int64_t axis = given == x.rank() ? given : op.axis(given, x.rank());
  Rearranged(y, x, Dims{Product(x.shape().first(axis)), Product(x.shape().drop_front(axis))});
}

// A rank that is `change` away from that of `x`, when the axes themselves are not known.
void SetRankOnly(OpContext& op, Output& y, const Value& x, int64_t change) {
  op.depends_on(op.input(1));
  op.require(x.rank() + change >= 0, "there are more axes than dims");
  y.set_rank(x.rank() + change);
}

void Squeeze(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  const auto listed = ListArgument(op, 1, "axes");
  if (!x.has_rank() || !listed) return y.set_size(x.size());
  const auto given = AllInts(*listed);
  if (!given) return SetRankOnly(op, y, x, -listed->size());

  Ints axes;
  for (const int64_t axis : *given) axes.push_back(op.axis(axis, x.rank()));
  // An empty list squeezes nothing in the standard, and everything in onnxruntime.
  const bool is_disputed = op.has_input(1) || op.has("axes");
  Dims shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim dim = x.dim(axis);
    if (axes.contains(axis)) {
      op.unify(dim, 1, "a squeezed dimension and 1");
    } else if (!axes.empty() || op.proves_unequal(dim, 1)) {
      shape.push_back(dim);
    } else if (is_disputed || !op.proves_equal(dim, 1)) {
      return y.set_size(x.size());
    }
  }
  Rearranged(y, x, shape);
}

void Unsqueeze(OpContext& op) {
  const Value& x = op.input(0);
  Output y = op.output(0, x.dtype());
  op.require(op.has_input(1) || op.has("axes"), "the axes are missing");
  const auto listed = ListArgument(op, 1, "axes");
  if (!x.has_rank() || !listed) return y.set_size(x.size());
  const auto given = AllInts(*listed);
  if (!given) return SetRankOnly(op, y, x, listed->size());

  const int64_t rank = x.rank() + given->size();
  const Ints axes = op.axes(*given, rank);
  Dims shape;
  for (int64_t axis = 0, next = 0; axis < rank; ++axis)
    shape.push_back(axes.contains(axis) ? 1 : x.dim(next++));
  Rearranged(y, x, shape);
}

}  // namespace

void RegisterReshapeRules(Registry& registry) {
  auto onnx = registry.domain("");
  onnx.add("Reshape", Since{1}, Reshape, Cost::kView);
  onnx.add("Flatten", Since{1}, Flatten, Cost::kView);
  onnx.add("Squeeze", Since{1}, Squeeze, Cost::kView);
  onnx.add("Unsqueeze", Since{1}, Unsqueeze, Cost::kView);
}

}  // namespace onnx_light::core
