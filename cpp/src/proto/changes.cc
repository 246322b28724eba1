#include "proto/changes.h"

#include <algorithm>
#include <unordered_map>

#include "proto/fields.h"

namespace onnx_light::core::proto {
namespace {

std::vector<GraphChanges::Entry> ChangedEntries(Span<ValueInfo> old, uint32_t number,
                                                std::string_view patch) {
  std::vector<GraphChanges::Entry> changed;
  int64_t index = 0;
  for (Reader field(patch); field.next();) {
    if (field.tag() != BytesTag(number)) continue;
    if (field.bytes() != old[index].bytes) changed.emplace_back(index, field.bytes());
    ++index;
  }
  return changed;
}

void CompareValueInfo(Span<ValueInfo> old, std::string_view patch, GraphChanges& changes) {
  int64_t place = 0;
  for (Reader field(patch); place < old.size() && field.next() && field.bytes() == old[place].bytes; ++place)
    patch.remove_prefix(field.whole().size());
  changes.kept = place;
  if (place == old.size()) {
    changes.added = patch;
    return;
  }

  std::vector<int64_t> places(static_cast<size_t>(old.size()), -1);
  std::unordered_map<std::string_view, int64_t> unused;
  for (int64_t index = 0; index < old.size(); ++index) {
    if (index < place) {
      places[static_cast<size_t>(index)] = index;
    } else {
      unused.emplace(old[index].bytes, index);
    }
  }
  const int64_t in_place = place;
  for (Reader field(patch); field.next(); ++place) {
    if (const auto same = unused.extract(field.bytes())) {
      places[static_cast<size_t>(same.mapped())] = place;
      changes.kept = std::max(changes.kept, same.mapped() + 1);
    } else {
      changes.added += field.whole();
      places.push_back(place);
    }
  }
  if (changes.kept == in_place) return;
  places.erase(places.begin() + changes.kept, places.begin() + old.size());
  changes.places = std::move(places);
}

}  // namespace

GraphChanges ChangesOf(const Graph& graph, const GraphPatch& patch) {
  GraphChanges changes;
  changes.inputs = ChangedEntries(graph.inputs, graph_field::kInput, patch.interface.bytes());
  changes.outputs = ChangedEntries(graph.outputs, graph_field::kOutput, patch.interface.bytes());
  CompareValueInfo(graph.value_info, patch.value_info.bytes(), changes);
  return changes;
}

}  // namespace onnx_light::core::proto
