// Stands in for libFuzzer: TARGET [-runs=N] [-seed=N] FOLDER runs the files in the folder, and then
// N mutations of them. No coverage guides it, so the same arguments give the same inputs.

#include <algorithm>
#include <csignal>
#include <fstream>
#include <vector>

#include "base/file.h"
#include "fuzz.h"

namespace {

namespace core = onnx_light::core;
namespace fs = std::filesystem;
using Bytes = std::vector<uint8_t>;

constexpr size_t kMaxSize = 16384;
// A mutated input is mutated again, up to this many times.
constexpr size_t kGenerations = 4;

fuzz::Random choices(0);
Bytes current;

void SaveCurrent() {
  std::ofstream("crash-input", std::ios::binary) << fuzz::View(current.data(), current.size());
  std::fprintf(stderr, "The input is in %s\n", fs::absolute("crash-input").string().c_str());
}

void Run(const Bytes& input, size_t size) {
  // Without spare room, so that reading past the end is seen.
  current = Bytes(input.data(), input.data() + size);
  LLVMFuzzerTestOneInput(current.data(), size);
}

std::vector<Bytes> ReadFolder(const fs::path& folder) {
  std::vector<fs::path> paths(fs::directory_iterator(folder), fs::directory_iterator{});
  std::sort(paths.begin(), paths.end());
  std::vector<Bytes> contents;
  for (const fs::path& path : paths) {
    const core::MappedFile file(path);
    contents.emplace_back(file.bytes().begin(), file.bytes().end());
  }
  return contents;
}

unsigned NextSeed() { return static_cast<unsigned>(choices.below(UINT32_MAX)); }

}  // namespace

// Every kind of failure ends in abort().
extern "C" const char* __asan_default_options() { return "abort_on_error=1"; }                      // NOLINT
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1:print_stacktrace=1"; }  // NOLINT

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size) {
  Bytes bytes(data, data + size);
  const auto at = bytes.begin() + static_cast<std::ptrdiff_t>(choices.below(size + 1));
  const auto byte = static_cast<uint8_t>(choices.below(256));
  if (at == bytes.end() || choices.one_in(4)) {
    bytes.insert(at, byte);
  } else if (choices.one_in(4)) {
    bytes.erase(at, choices.one_in(2) ? at + 1 : bytes.end());
  } else {
    *at = byte;
  }
  return fuzz::CopyOut(fuzz::View(bytes.data(), bytes.size()), data, max_size);
}

int main(int argc, char** argv) {
  size_t runs = 0;
  std::vector<Bytes> seeds;
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word.rfind("-runs=", 0) == 0) {
      runs = std::stoul(word.substr(6));
    } else if (word.rfind("-seed=", 0) == 0) {
      choices = fuzz::Random(std::stoul(word.substr(6)));
    } else {
      seeds = ReadFolder(word);
    }
  }
  fuzz::Require(!seeds.empty(), "a folder of seeds is given");
  std::signal(SIGABRT, [](int) { SaveCurrent(); });

  for (const Bytes& seed : seeds) Run(seed, seed.size());
  Bytes input(kMaxSize);
  size_t size = 0;
  for (size_t run = 0; run < runs; ++run) {
    if (run % kGenerations == 0) {
      const Bytes& first = choices.pick(seeds);
      const Bytes& second = choices.pick(seeds);
      size = choices.one_in(4)
                 ? LLVMFuzzerCustomCrossOver(first.data(), first.size(), second.data(), second.size(),
                                             input.data(), kMaxSize, NextSeed())
                 : fuzz::CopyOut(fuzz::View(first.data(), first.size()), input.data(), kMaxSize);
    }
    size = LLVMFuzzerCustomMutator(input.data(), size, kMaxSize, NextSeed());
    Run(input, size);
  }
  std::printf("%zu seeds and %zu mutations passed\n", seeds.size(), runs);
}
