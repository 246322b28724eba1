#include "inference/model_file.h"

#include <charconv>

#include "proto/fields.h"
#include "proto/tensor_scan.h"

namespace onnx_light::core {
namespace {

namespace fs = std::filesystem;

// The file at `location`, if it exists and lies inside `folder` once links are followed.
std::unique_ptr<MappedFile> OpenInside(const fs::path& folder, std::string_view location) {
  if (location.find('\0') != std::string_view::npos) return nullptr;
  try {
    const fs::path root = fs::canonical(folder.empty() ? "." : folder);
    const fs::path file = fs::canonical(root / fs::u8path(location));
    const bool is_inside =
        std::mismatch(root.begin(), root.end(), file.begin(), file.end()).first == root.end();
    return is_inside ? std::make_unique<MappedFile>(file) : nullptr;
  } catch (const fs::filesystem_error&) {
    return nullptr;
  }
}

constexpr size_t kSmallestWeight = size_t{16} << 10;

// Reading a tensor's header can map megabytes of the data around it. This scan lets go of those as
// it advances, and keeps the headers, so that later passes map nothing more.
template <class Use>
void ScanTensors(const MappedFile& file, size_t shortest, Use use) {
  std::vector<std::string_view> earlier;
  std::vector<std::string_view> recent;
  // Pages are mapped backwards too, so each weight is released twice.
  const auto sweep = [&] {
    for (const auto* weights : {&earlier, &recent}) {
      for (const std::string_view weight : *weights) file.release(weight);
    }
    earlier = std::exchange(recent, {});
  };
  proto::ForEachTensorField(file.bytes(), shortest, [&](const proto::Reader& field) {
    use(field);
    if (field.bytes().size() < kSmallestWeight) return;
    recent.push_back(field.bytes());
    if (static_cast<size_t>(recent.back().data() - recent.front().data()) >= kHugePage) sweep();
  });
  sweep();
}

class DataFiles {
 public:
  explicit DataFiles(fs::path folder) : folder_(std::move(folder)) {}

  // A tensor in a function or a loop is asked for at each visit, and opening a file is slow.
  const std::string& read(const proto::Tensor& tensor, size_t size) {
    const auto [entry, is_new] = known_.try_emplace(std::string(tensor.bytes));
    if (is_new) entry->second = data_of(tensor).substr(0, size);
    return entry->second;
  }

 private:
  // From the tensor's offset to the end of its file.
  std::string_view data_of(const proto::Tensor& tensor) {
    const std::string_view location = proto::ExternalEntry(tensor, "location");
    if (location != location_) {
      location_ = location;
      file_ = OpenInside(folder_, location);
    }
    const std::string_view text = proto::ExternalEntry(tensor, "offset");
    size_t offset = 0;
    const char* end = text.data() + text.size();
    const auto [parsed_to, error] = std::from_chars(text.data(), end, offset);
    if (!text.empty() && (error != std::errc() || parsed_to != end)) return {};
    return file_ && offset <= file_->bytes().size() ? file_->bytes().substr(offset) : std::string_view();
  }

  fs::path folder_;
  std::string location_;
  std::unique_ptr<MappedFile> file_;
  std::map<std::string, std::string> known_;
};

std::string_view ModelBytes(const MappedFile& file) {
  if (file.bytes().empty()) proto::Malformed("the file is empty");
  if (file.bytes().size() > 4 * kHugePage) ScanTensors(file, kSmallestWeight, [](const proto::Reader&) {});
  return file.bytes();
}

Settings WithFolder(Settings settings, const fs::path& model) {
  settings.read_external = ExternalReaderFor(model.parent_path());
  return settings;
}

}  // namespace

ExternalReader ExternalReaderFor(const fs::path& folder) {
  return [files = std::make_shared<DataFiles>(folder)](const proto::Tensor& tensor, size_t size) {
    return files->read(tensor, size);
  };
}

bool UsesExternalData(const fs::path& model) {
  bool found = false;
  ScanTensors(MappedFile(model), 0, [&](const proto::Reader& field) {
    found |= field.tag() == proto::BytesTag(proto::tensor_field::kExternalData);
  });
  return found;
}

InferredFile::InferredFile(const fs::path& path, Settings settings)
    : file_(path), inferred_(ModelBytes(file_), WithFolder(std::move(settings), path)) {}

void InferredFile::save(const fs::path& path) { WriteFile(path, inferred_.annotated().pieces(), &file_); }

}  // namespace onnx_light::core
