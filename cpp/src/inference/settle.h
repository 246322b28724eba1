#pragma once

// What happens to a value between its rule and its slot.

#include "values/op_context.h"

namespace onnx_light::core {

// Simplifies the dims under the node's facts, and adds the fact that none is negative. Returns true only if
// no dim and no element is open.
bool Tighten(OpContext& op, Value& value);

// Where a value arose, for the symbols that stand for what is not known of it.
struct Place {
  Origin origin;
  // The origin of an input of which too little is known, which then takes the blame.
  int32_t inherited = -1;
};

// Gives each open dim a symbol, and each unknown element of a small tensor of integers too, so that
// later nodes can tell when two sizes come from one number. Any other tensor becomes a mask of its own.
void Close(Workspace& workspace, Value& value, const Place& place);

inline void GiveMask(Workspace& workspace, Value& value) {
  if (value.is_blank()) value.set_mask({++workspace.last_mask_id, value.dtype() == DType::kBool});
}

// Close for a value with no open dim or element. Returns false, and does nothing, if it may need a symbol.
inline bool CloseIfKnown(Workspace& workspace, Value& value) {
  const DType dtype = value.dtype();
  if (!value.has_rank() || dtype == DType::kUndefined) return false;
  if (value.is_blank() && (IsIndexType(dtype) || dtype == DType::kBool)) return false;
  value.origin = -1;
  GiveMask(workspace, value);
  return true;
}

// Whether a dim says nothing that could be written down.
inline bool IsOpen(Dim dim) { return dim.is_formula() ? dim.poly()->traits.element : !dim.is_int(); }

}  // namespace onnx_light::core
