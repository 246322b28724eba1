#include "inference/data_copies.h"

#include <algorithm>

#include "base/text.h"
#include "inference/text_formats.h"
#include "onnx_light/errors.h"

namespace onnx_light::core {
namespace {

namespace fs = std::filesystem;

constexpr char kDataExtension[] = ".data";

bool IsNumberedCopy(const fs::path& file, const fs::path& output) {
  const std::string number = file.stem().extension().u8string();
  return file.extension() == kDataExtension && file.stem().stem() == output.filename() && number.size() > 1 &&
         number.find_first_not_of("0123456789", 1) == std::string::npos;
}

// Those of the numbered `copies` that the file, which need not be a model, may refer to.
std::set<fs::path> MentionedIn(const fs::path& path, const std::set<fs::path>& copies) {
  const MappedFile file(path);
  std::set<fs::path> mentioned;
  if (!TextFormatOf(path).empty()) {
    for (const fs::path& copy : copies) {
      // The rest of the name may be escaped.
      const std::string ending = copy.stem().extension().u8string() + kDataExtension;
      if (file.bytes().find(ending) != std::string_view::npos) mentioned.insert(copy);
    }
    return mentioned;
  }
  try {
    const DataFolder data(path);
    for (const std::string& location : LocationsIn(file.bytes(), &file)) {
      if (const fs::path copy = data.resolve(location); copies.count(copy) != 0) mentioned.insert(copy);
    }
  } catch (const InvalidModel&) {
    return {};
  }
  return mentioned;
}

}  // namespace

DataCopies::DataCopies(const fs::path& output, Poll poll)
    : folder_(RealFolderOf(output)), output_(folder_ / output.filename()), poll_(std::move(poll)) {
  if (!fs::is_regular_file(output_)) return;
  std::error_code unlisted;
  std::set<fs::path> copies;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, unlisted)) {
    if (IsNumberedCopy(entry.path(), output_) && can_hold_data(entry.path())) copies.insert(entry.path());
  }
  if (!copies.empty()) earlier_ = MentionedIn(output_, copies);
}

DataCopies::~DataCopies() {
  std::error_code ignored;
  for (auto path = made_.rbegin(); path != made_.rend(); ++path) fs::remove(*path, ignored);
}

fs::path DataCopies::numbered(int number) const {
  return fs::path(output_) += Text(".", number, kDataExtension);
}

// onnx loads through no link, so there may be none on the way.
bool DataCopies::can_hold_data(const fs::path& path) const {
  if (path == output_ || path == folder_ || !path.has_filename() || !IsInside(path, folder_)) return false;
  for (fs::path part = path; part != folder_; part = part.parent_path()) {
    const fs::file_type type = fs::symlink_status(part).type();
    const fs::file_type wanted = part == path ? fs::file_type::regular : fs::file_type::directory;
    if (part == output_ || (type != wanted && type != fs::file_type::not_found)) return false;
  }
  return true;
}

void DataCopies::copy(const fs::path& file, const fs::path& path) {
  fs::path folder = folder_;
  for (const fs::path& name : path.lexically_relative(folder_).parent_path()) {
    folder /= name;
    if (fs::create_directory(folder)) made_.push_back(folder);
  }
  const MappedFile data(file);
  StagedFile(path, file, {data.bytes()}, &data, poll_).commit();
  made_.push_back(path);
}

std::string DataCopies::add(const std::string& location, const fs::path& file) {
  if (DataFolder(output_).find(location) == file) return location;
  if (const auto known = placed_.find(file); known != placed_.end()) return known->second;

  const auto holds_it = [&](const fs::path& path) {
    return fs::exists(path) && HaveSameContent(file, path, poll_);
  };
  const auto is_usable = [&](const fs::path& path) {
    return can_hold_data(path) && (!fs::exists(path) || holds_it(path));
  };
  fs::path path = (folder_ / fs::u8path(location)).lexically_normal();
  if (!is_usable(path)) {
    const auto earlier = std::find_if(earlier_.begin(), earlier_.end(), holds_it);
    if (earlier != earlier_.end()) {
      path = *earlier;
    } else {
      do path = numbered(next_number_++);
      while (!is_usable(path));
    }
  }
  if (!fs::exists(path)) copy(file, path);
  return placed_[file] = path.lexically_relative(folder_).generic_u8string();
}

void DataCopies::finish(const std::set<fs::path>& needed) {
  made_.clear();
  std::set<fs::path> unused;
  std::set_difference(earlier_.begin(), earlier_.end(), needed.begin(), needed.end(),
                      std::inserter(unused, unused.end()));
  for (const auto& [file, location] : placed_) unused.erase(folder_ / fs::u8path(location));
  if (unused.empty()) return;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (!entry.is_regular_file()) continue;
      for (const fs::path& copy : MentionedIn(entry.path(), unused)) unused.erase(copy);
    }
    for (const fs::path& copy : unused) fs::remove(copy);
  } catch (const fs::filesystem_error&) {
    return;  // a file that cannot be read may need them, and the output is written
  }
}

}  // namespace onnx_light::core
