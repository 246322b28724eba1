#pragma once

// The result of an inference as the annotations of its file.

#include "proto/splice.h"
#include "writer/type_writer.h"

namespace onnx_light::core {

// Gives the new symbols their names, in the order of the nodes. No name is one that stays in the file for
// another size.
void NameSymbols(const proto::Model& model, const Scope& main, TypeWriter& types);

// By graph index. A graph that was not inferred gets no patch. The symbols must have their names.
std::vector<proto::GraphPatch> Annotate(const Scope& main, const Settings& settings,
                                        const Declarations& declarations, TypeWriter& types);

}  // namespace onnx_light::core
