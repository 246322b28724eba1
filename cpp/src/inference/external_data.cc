#include "inference/external_data.h"

#include <charconv>
#include <memory>

#include "base/printable.h"
#include "base/text.h"
#include "inference/weights.h"
#include "onnx_light/errors.h"
#include "proto/fields.h"
#include "proto/splice.h"

namespace onnx_light::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLocationKey = "location";

// Empty for a tensor that is stored in the model.
std::string_view LocationOf(std::string_view tensor_bytes) {
  proto::Tensor tensor;
  tensor.bytes = tensor_bytes;
  for (proto::Reader field(tensor_bytes); field.next();) {
    if (field.tag() == proto::VarintTag(proto::tensor_field::kDataLocation))
      tensor.is_external = field.integer() == 1;
  }
  return tensor.is_external ? proto::ExternalEntry(tensor, kLocationKey) : std::string_view();
}

std::string WithLocation(std::string_view tensor, std::string_view location) {
  proto::Writer out;
  for (proto::Reader field(tensor); field.next();) {
    proto::Tensor entry;
    entry.bytes = field.whole();
    if (proto::ExternalEntry(entry, kLocationKey).empty()) {
      out.raw(field.whole());
      continue;
    }
    out.message_field(proto::tensor_field::kExternalData, [&] {
      out.bytes_field(proto::entry_field::kKey, kLocationKey);
      out.bytes_field(proto::entry_field::kValue, location);
    });
  }
  return std::string(out.bytes());
}

class SmallTensors {
 public:
  explicit SmallTensors(fs::path model) : model_(std::move(model)) {}

  // A tensor in a function or a loop is asked for at each visit, and opening a file is slow.
  const std::string& read(const proto::Tensor& tensor, size_t size) {
    const auto [entry, is_new] = known_.try_emplace(std::string(tensor.bytes));
    if (is_new) entry->second = data_of(tensor).substr(0, size);
    return entry->second;
  }

 private:
  void open(std::string_view location) {
    location_ = location;
    file_.reset();
    try {
      if (const auto path = DataFolder(model_).find(location)) file_.emplace(*path);
    } catch (const fs::filesystem_error&) {
      return;  // contents that cannot be read are unknown
    }
    if (file_ && proto::IsLfsPointer(file_->bytes())) file_.reset();
  }

  // From the tensor's offset to the end of its file.
  std::string_view data_of(const proto::Tensor& tensor) {
    if (const std::string_view location = proto::ExternalEntry(tensor, kLocationKey); location != location_)
      open(location);
    const std::string_view text = proto::ExternalEntry(tensor, "offset");
    size_t offset = 0;
    const char* end = text.data() + text.size();
    const auto [parsed_to, error] = std::from_chars(text.data(), end, offset);
    if (!text.empty() && (error != std::errc() || parsed_to != end)) return {};
    return file_ && offset <= file_->bytes().size() ? file_->bytes().substr(offset) : std::string_view();
  }

  fs::path model_;
  std::string location_;
  std::optional<MappedFile> file_;
  std::map<std::string, std::string> known_;
};

}  // namespace

Locations LocationsIn(std::string_view model, const MappedFile* file) {
  Locations locations;
  ScanTensors(model, file, kLocationKey.size(), [&](const proto::StoredTensor& tensor) {
    const std::string_view location = LocationOf(tensor.bytes);
    if (!location.empty() && locations.count(location) == 0) locations.emplace(location);
  });
  return locations;
}

std::vector<std::string_view> Relocated(std::string_view model, const Relocations& moves, Arena& arena) {
  return proto::ReplaceTensors(model, kLocationKey.size(), arena, [&](const proto::StoredTensor& tensor) {
    const auto move = moves.find(LocationOf(tensor.bytes));
    return move == moves.end() ? std::nullopt : std::optional(WithLocation(tensor.bytes, move->second));
  });
}

DataFolder::DataFolder(const fs::path& model)
    : folder_(RealFolderOf(model)),
      target_folder_(fs::is_symlink(model) ? fs::canonical(model).parent_path() : folder_) {}

fs::path DataFolder::resolve(std::string_view location) const {
  if (location.find('\0') != std::string_view::npos) return {};
  const fs::path named = folder_ / fs::u8path(location);
  std::error_code error;
  fs::path resolved = fs::weakly_canonical(named, error);
  // After a folder that is missing, `..` is resolved by name alone, and links are no longer followed.
  return fs::exists(resolved, error) && !fs::exists(named, error) ? fs::path() : resolved;
}

bool DataFolder::allows(const fs::path& resolved) const {
  return IsInside(resolved, folder_) || IsInside(resolved, target_folder_);
}

std::optional<fs::path> DataFolder::find(std::string_view location) const {
  const fs::path resolved = resolve(location);
  std::error_code error;
  return allows(resolved) && fs::is_regular_file(resolved, error) ? std::optional(resolved) : std::nullopt;
}

fs::path DataFolder::require(std::string_view location) const {
  if (const auto file = find(location)) return *file;
  throw InvalidModel(Text("the external data '", Printable(location), "' is ",
                          allows(resolve(location)) ? "missing" : "outside the model's folder"));
}

ExternalReader ExternalReaderFor(const fs::path& model) {
  return [tensors = std::make_shared<SmallTensors>(model)](const proto::Tensor& tensor, size_t size) {
    return tensors->read(tensor, size);
  };
}

LocatedModel WithRealLocations(std::string_view model, const fs::path& path) {
  const DataFolder data(path);
  std::map<std::string, fs::path> files;
  for (const std::string& location : LocationsIn(model)) files[location] = data.require(location);
  fs::path folder = RealFolderOf(files.empty() ? path : files.begin()->second);
  for (const auto& [location, file] : files) {
    while (!IsInside(file, folder) && folder.has_relative_path()) folder = folder.parent_path();
  }
  Relocations moves;
  for (const auto& [location, file] : files)
    moves[location] = file.lexically_relative(folder).generic_u8string();
  Arena arena;
  return {proto::Joined(Relocated(model, moves, arena)), folder};
}

}  // namespace onnx_light::core
