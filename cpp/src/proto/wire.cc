#include "proto/wire.h"

#include <algorithm>
#include <string>
#include <vector>

#include "onnx_light/errors.h"

namespace onnx_light::core::proto {

void Malformed(const char* problem) { throw InvalidModel(std::string("not a valid ONNX model: ") + problem); }

bool IsLfsPointer(std::string_view file) { return file.rfind("version https://git-lfs.", 0) == 0; }

void RefuseLookalikes(std::string_view file) {
  if (IsLfsPointer(file)) Malformed("it is a Git LFS pointer; fetch the model with `git lfs pull`");
  // A flatbuffer: a small offset, then its identifier. A model can have the same letters there, in
  // its producer's name, but not the zeros.
  if (file.size() > 8 && file.substr(2, 6) == std::string_view("\0\0ORTM", 6))
    Malformed("it is in onnxruntime's .ort format; use the .onnx file that it was made from");
}

Reader::Varint Reader::ReadLongVarint(const char* at, const char* end) {
  uint64_t value = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    if (at == end) Malformed("it ends in the middle of a number");
    const auto byte = static_cast<uint8_t>(*at++);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return {value, at};
  }
  Malformed("a number is too long");
}

const char* Reader::SkipGroup(uint32_t tag, const char* at, const char* end) {
  constexpr uint32_t kStartGroup = 3;
  constexpr uint32_t kEndGroup = 4;
  constexpr size_t kDeepestGroup = 100;
  if ((tag & 7) != kStartGroup) Malformed(kOtherFormat);
  Reader reader({at, static_cast<size_t>(end - at)});
  for (std::vector<uint64_t> open{tag}; !open.empty();) {
    Reader ahead = reader;
    const uint64_t inner = ahead.read_varint();
    if ((inner & 7) == kStartGroup) {
      open.push_back(inner);
      if (open.size() > kDeepestGroup) Malformed("groups are nested more than 100 deep, which is the limit");
    } else if (inner == open.back() - kStartGroup + kEndGroup) {
      open.pop_back();
    } else {
      ahead = reader;
      ahead.next();
    }
    reader = ahead;
  }
  return reader.at_;
}

void Writer::grow(size_t extra) {
  capacity_ = std::max({size_ + extra, 2 * capacity_, size_t{64}});
  Block data = NewBlock(capacity_);
  bytes().copy(data.get(), size_);
  data_ = std::move(data);
}

void Writer::widen_length(size_t start) {
  char length[kLongestVarint];
  const size_t size = size_ - start;
  const auto extra = static_cast<size_t>(Encode(size, length) - length) - 1;
  reserve(extra);
  std::memmove(data_.get() + start + extra, data_.get() + start, size);
  std::memcpy(data_.get() + start - 1, length, extra + 1);
  size_ += extra;
}

}  // namespace onnx_light::core::proto
