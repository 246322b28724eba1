#pragma once

#include "inference/external_data.h"

namespace onnx_light::core {

// Puts a model's data files where its output can load them. No existing file is overwritten: a copy
// whose own name is taken is called `OUTPUT.N.data`.
class DataCopies {
 public:
  DataCopies(const std::filesystem::path& output, Poll poll);
  DataCopies(const DataCopies&) = delete;
  DataCopies& operator=(const DataCopies&) = delete;
  // Unless it has finished, it removes what it has made.
  ~DataCopies();

  // Returns the output's location for `file`, which the model knows as `location`.
  std::string add(const std::string& location, const std::filesystem::path& file);
  // To be called once the output is in place. Removes the numbered copies that only the file which it
  // replaced had a use for, but none of `needed`.
  void finish(const std::set<std::filesystem::path>& needed);

 private:
  std::filesystem::path numbered(int number) const;
  bool can_hold_data(const std::filesystem::path& path) const;
  void copy(const std::filesystem::path& file, const std::filesystem::path& path);

  std::filesystem::path folder_;
  std::filesystem::path output_;
  Poll poll_;
  std::set<std::filesystem::path> earlier_;  // the numbered copies of the file that the output replaces
  std::map<std::filesystem::path, std::string> placed_;
  std::vector<std::filesystem::path> made_;
  int next_number_ = 1;
};

}  // namespace onnx_light::core
