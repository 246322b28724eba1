#pragma once

// The files in which a model keeps tensors. Each is named by a location, relative to the model's folder.

#include <map>
#include <optional>
#include <set>

#include "base/file.h"
#include "values/workspace.h"

namespace onnx_light::core {

using Locations = std::set<std::string, std::less<>>;
using Relocations = std::map<std::string, std::string, std::less<>>;

// Those that a serialized model names. `file` is the one that it may be a view of.
Locations LocationsIn(std::string_view model, const MappedFile* file = nullptr);
// The model with new locations for old ones, as views of `model` and of `arena`.
std::vector<std::string_view> Relocated(std::string_view model, const Relocations& moves, Arena& arena);

// Where the locations of the model at a path lead.
class DataFolder {
 public:
  explicit DataFolder(const std::filesystem::path& model);

  // With links followed, whether or not a file is there. Empty if the location is no path.
  std::filesystem::path resolve(std::string_view location) const;
  // Whether the model may use what a location resolves to. As in onnxruntime, that must lie in the
  // model's folder or, if the model is a link, in that of its target: a download cache links the model
  // and its data to files in one other folder.
  bool allows(const std::filesystem::path& resolved) const;
  // The regular file at the location, if there is one and it is allowed.
  std::optional<std::filesystem::path> find(std::string_view location) const;
  // The same, but throws InvalidModel where there is none.
  std::filesystem::path require(std::string_view location) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path target_folder_;
};

// Reads the small external tensors of the model at this path.
ExternalReader ExternalReaderFor(const std::filesystem::path& model);

// For loaders that take one folder and follow no links. Throws InvalidModel if some data is not found.
struct LocatedModel {
  std::string bytes;
  std::filesystem::path folder;
};
LocatedModel WithRealLocations(std::string_view model, const std::filesystem::path& path);

}  // namespace onnx_light::core
