#pragma once

// Functions and loops make a small file stand for much work. It is counted in plain nodes: a node
// with many operands or long attributes counts as several.

#include "proto/messages.h"

namespace onnx_light::core {

inline constexpr int64_t kFreeVisits = 2'000'000;
inline constexpr int64_t kVisitsPerNode = 32;
inline constexpr int64_t kOperandsPerNode = 8;
inline constexpr int64_t kComparisonsPerNode = 32;
inline constexpr int64_t kBytesPerNode = 256;

inline int64_t WorkOfBytes(size_t size) { return static_cast<int64_t>(size) / kBytesPerNode; }

// Of one visit, without those of its subgraphs. Raw weights are free, since nothing reads them.
int64_t WorkOf(const proto::Graph& graph);
int64_t WorkOf(const proto::Attribute& attribute);
// Of ForEachInnerName.
int64_t WorkOfInnerNames(const proto::Node& node);

}  // namespace onnx_light::core
