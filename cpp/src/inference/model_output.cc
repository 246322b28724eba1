#include "inference/model_output.h"

#include <memory>

#include "inference/data_copies.h"
#include "inference/text_formats.h"
#include "inference/weights.h"

namespace onnx_light::core {
namespace {

namespace fs = std::filesystem;

enum Refusal : uint8_t { kLink = 1, kReadOnly, kOwnData, kText };

// Each is EPERM, with a message of its own.
class Refusals : public std::error_category {
 public:
  const char* name() const noexcept override { return "onnx-light"; }
  std::error_condition default_error_condition(int /*code*/) const noexcept override {
    return std::errc::operation_not_permitted;
  }
  std::string message(int code) const override {
    static constexpr const char* kReasons[] = {
        "it is a symbolic link, and others may rely on its target",
        "it is read-only",
        "the model keeps its weights in it",
        "its extension stands for text, which only Python and the command write",
    };
    return std::string(kReasons[code - kLink]) + "; name another output (-o or output_path)";
  }
};

[[noreturn]] void Refuse(const fs::path& output, Refusal refusal) {
  static const Refusals category;
  throw fs::filesystem_error("cannot write", output, std::error_code(refusal, category));
}

}  // namespace

ModelOutput::ModelOutput(OutputFile output, fs::path source, const Locations& locations, Poll poll)
    : output_(std::move(output)), source_(std::move(source)), poll_(std::move(poll)) {
  const fs::path& path = output_.path;
  if (!locations.empty()) {
    const DataFolder data(source_);
    const fs::path real = RealFolderOf(path) / path.filename();
    std::error_code absent;
    for (const std::string& location : locations) {
      const fs::path& file = *source_data_.insert(data.resolve(location)).first;
      if (file == real || fs::equivalent(file, real, absent)) Refuse(path, kOwnData);
    }
  }
  const fs::file_status old = fs::symlink_status(path);
  if (fs::is_symlink(old)) Refuse(path, kLink);
  if (fs::is_regular_file(old) && IsReadOnly(path)) Refuse(path, kReadOnly);
  if (!output_.to_text && !TextFormatOf(path).empty()) Refuse(path, kText);
}

std::vector<std::string> ModelOutput::write(const std::vector<std::string_view>& pieces,
                                            const Locations& locations, const fs::path& home,
                                            MappedFile* mapped) const {
  const auto stage = [&](const std::vector<std::string_view>& content, const MappedFile* file) {
    return std::make_unique<StagedFile>(output_.path, source_, content, file, poll_);
  };
  std::unique_ptr<StagedFile> staged = stage(pieces, mapped);
  if (mapped) mapped->close();  // Windows replaces no file that is mapped

  std::optional<DataCopies> copies;
  Relocations moves;
  std::vector<std::string> lost;
  const bool changes_folder = !locations.empty() && RealFolderOf(home) != RealFolderOf(output_.path);
  // Only a link may use the data in its target's folder, and the output is none.
  if (changes_folder || (!locations.empty() && fs::is_symlink(home))) {
    const DataFolder data(home);
    copies.emplace(output_.path, poll_);
    for (const std::string& location : locations) {
      if (const auto file = data.find(location)) {
        if (std::string moved = copies->add(location, *file); moved != location)
          moves[location] = std::move(moved);
      } else if (changes_folder && !data.allows(data.resolve(location))) {
        lost.push_back(location);
      }
    }
  }

  // Each further step reads the file of the one before, so that memory does not grow with the weights.
  if (!moves.empty()) {
    const std::unique_ptr<StagedFile> earlier = std::move(staged);
    const MappedFile file(earlier->path());
    Arena arena;
    MapHeaders(file);
    staged = stage(Relocated(file.bytes(), moves, arena), &file);
  }
  if (output_.to_text) {
    const std::string text = output_.to_text(MappedFile(staged->path()).bytes());
    staged = stage({text}, nullptr);
  }
  staged->commit();
  if (copies) copies->finish(source_data_);
  return lost;
}

}  // namespace onnx_light::core
