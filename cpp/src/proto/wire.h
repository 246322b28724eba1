#pragma once

// Protobuf's wire format: a bounds-checked reader that copies nothing, and a writer.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "base/memory.h"

namespace onnx_light::core::proto {

// A field's number and wire type. A field that comes with another wire type than its own is an
// unknown field, as it is for protobuf.
constexpr uint32_t VarintTag(uint32_t number) { return number << 3; }
constexpr uint32_t Fixed64Tag(uint32_t number) { return number << 3 | 1; }
constexpr uint32_t BytesTag(uint32_t number) { return number << 3 | 2; }
constexpr uint32_t Fixed32Tag(uint32_t number) { return number << 3 | 5; }

inline constexpr char kOtherFormat[] = "it is in another format, or damaged";

// Throws InvalidModel.
[[noreturn]] void Malformed(const char* problem);

// What Git leaves in place of a large file that it has not downloaded.
bool IsLfsPointer(std::string_view file);
// Throws InvalidModel, with advice, for the files that are often mistaken for models.
void RefuseLookalikes(std::string_view file);

// Whether these 8 bytes are four fields with this one-byte tag, each a number below 128.
inline bool AreFourSmall(const char* bytes, uint32_t tag) {
  return (Load<uint64_t>(bytes) & 0x80FF80FF80FF80FFULL) == tag * 0x0001000100010001ULL;
}

// Steps through the fields of one message.
class Reader {
 public:
  explicit Reader(std::string_view message) : at_(message.data()), end_(at_ + message.size()) {}

  // Inlined, the reader lives in registers, which takes a third off the time to parse.
  [[gnu::always_inline]] bool next() {
    if (at_ == end_) return false;
    start_ = at_;
    const uint64_t tag = read_varint();
    if (tag < 8 || tag > UINT32_MAX) Malformed(kOtherFormat);
    tag_ = static_cast<uint32_t>(tag);
    const uint32_t type = tag_ & 7;
    if (type == 2) {
      take(read_varint());
    } else if (type == 0) {
      number_ = read_varint();
    } else if (type == 5 || type == 1) {
      take(type == 5 ? 4 : 8);
    } else {
      at_ = SkipGroup(tag_, at_, end_);
    }
    return true;
  }

  // The next two bytes, or 0 if there are fewer.
  uint32_t head() const { return end_ - at_ >= 2 ? Load<uint16_t>(at_) : 0; }
  // Like next(), but only for a varint or a length-delimited field with this tag, in its shortest form.
  [[gnu::always_inline]] bool next_is(uint32_t tag, uint32_t head) {
    const bool is_short = tag < 0x80;
    if (is_short ? (head & 0xFF) != tag : head != ((tag & 0x7F) | 0x80 | tag >> 7 << 8)) return false;
    start_ = at_;
    tag_ = tag;
    at_ += 2;
    number_ = head >> 8;
    if (!is_short || number_ >= 0x80) {
      at_ -= is_short;
      number_ = read_varint();
    }
    if ((tag & 7) == 2) take(number_);
    return true;
  }
  [[gnu::always_inline]] bool next_is(uint32_t tag) { return next_is(tag, head()); }

  uint32_t tag() const { return tag_; }
  int64_t integer() const { return static_cast<int64_t>(number_); }
  // The payload of a field that is not a varint.
  std::string_view bytes() const { return {at_ - number_, static_cast<size_t>(number_)}; }
  // The field as it is stored, with its tag.
  std::string_view whole() const { return {start_, static_cast<size_t>(at_ - start_)}; }

  // Passes over the fields that follow with this one-byte tag, and returns their number. A list that is not
  // packed is such a run.
  [[gnu::always_inline]] int64_t skip_run(uint32_t tag) {
    const char* first = start_;
    const char* rest = at_;
    int64_t count = 0;
    if ((tag & 7) == 5) {
      const auto tags_differ = [&](int at) {
        return (Load<uint64_t>(at_ + at) ^ tag * 0x010000000001ULL) & 0xFF00000000FFULL;
      };
      while (end_ - at_ >= 40 && (tags_differ(0) | tags_differ(10) | tags_differ(20) | tags_differ(30)) == 0)
        at_ += 40;
      while (end_ - at_ >= 5 && Load<uint8_t>(at_) == tag) at_ += 5;
      return (at_ - rest) / 5;
    }
    do {
      for (; (tag & 7) == 0 && end_ - at_ >= 8 && AreFourSmall(at_, tag); at_ += 8) count += 4;
      ++count;
    } while (next_is(tag));
    start_ = first;
    return count - 1;
  }

  // For the payload of a packed field.
  bool done() const { return at_ == end_; }
  [[gnu::always_inline]] uint64_t read_varint() {
    if (at_ != end_ && (*at_ & 0x80) == 0) return static_cast<uint8_t>(*at_++);
    if (end_ - at_ >= 2 && (at_[1] & 0x80) == 0) {
      at_ += 2;
      return static_cast<uint64_t>(at_[-2] & 0x7F) | static_cast<uint64_t>(at_[-1]) << 7;
    }
    const Varint varint = ReadLongVarint(at_, end_);
    at_ = varint.end;
    return varint.value;
  }

 private:
  struct Varint {
    uint64_t value;
    const char* end;
  };
  // These are static so that a reader can live in registers.
  static Varint ReadLongVarint(const char* at, const char* end);
  static const char* SkipGroup(uint32_t tag, const char* at, const char* end);

  void take(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - at_)) Malformed("it ends in the middle of a field");
    number_ = size;
    at_ += size;
  }

  const char* at_;
  const char* end_;
  const char* start_ = nullptr;
  uint64_t number_ = 0;
  uint32_t tag_ = 0;
};

// Calls `use` with the tag of each field and the reader. Fields that come in the order of `Usual`, as
// protobuf writes them, are read in half the time: for those the tag is a constant.
template <uint32_t... Usual, class Use>
[[gnu::always_inline]] inline void ForEachField(std::string_view message, Use use) {
  Reader field(message);
  uint32_t head = field.head();
  const auto read_all = [&](auto tag) {
    for (; field.next_is(tag, head); head = field.head()) use(tag, field);
  };
  (read_all(std::integral_constant<uint32_t, Usual>()), ...);
  while (field.next()) use(field.tag(), field);
}

// Calls `use` with each item of a repeated varint field, packed or not.
template <class Use>
void ForEachVarint(std::string_view message, uint32_t number, Use use) {
  for (Reader field(message); field.next_is(VarintTag(number)) || field.next();) {
    if (field.tag() == VarintTag(number)) use(field.integer());
    if (field.tag() != BytesTag(number)) continue;
    for (Reader packed(field.bytes()); !packed.done();) use(static_cast<int64_t>(packed.read_varint()));
  }
}

// The same for a repeated float or double.
template <class Number, class Use>
void ForEachFixed(std::string_view message, uint32_t number, Use use) {
  const uint32_t single = sizeof(Number) == 4 ? Fixed32Tag(number) : Fixed64Tag(number);
  for (Reader field(message); field.next();) {
    if (field.tag() != single && field.tag() != BytesTag(number)) continue;
    const std::string_view items = field.bytes();
    if (items.size() % sizeof(Number) != 0) Malformed("a list of numbers ends in the middle of one");
    for (size_t at = 0; at < items.size(); at += sizeof(Number)) use(Load<Number>(items.data() + at));
  }
}

class Writer {
 public:
  static constexpr size_t kLongestVarint = 10;

  std::string_view bytes() const { return {data_.get(), size_}; }
  size_t size() const { return size_; }
  void clear() { size_ = 0; }
  void reserve(size_t extra) {
    if (extra > capacity_ - size_) grow(extra);
  }

  void raw(std::string_view bytes) {
    reserve(bytes.size());
    size_ += bytes.copy(data_.get() + size_, bytes.size());
  }
  void varint(uint64_t value) {
    reserve(kLongestVarint);
    size_ = static_cast<size_t>(Encode(value, data_.get() + size_) - data_.get());
  }
  void integer_field(uint32_t number, int64_t value) {
    varint(VarintTag(number));
    varint(static_cast<uint64_t>(value));
  }
  // The tag and length of a field whose payload follows.
  void header(uint32_t number, size_t size) {
    reserve(2 * kLongestVarint);
    size_ = static_cast<size_t>(EncodeHeader(number, size, data_.get() + size_) - data_.get());
  }
  void bytes_field(uint32_t number, std::string_view bytes) {
    header(number, bytes.size());
    raw(bytes);
  }
  // Adds at most `size` bytes, which `fill` writes at the place given; it returns their end.
  template <class Fill>
  void fill(size_t size, Fill fill) {
    reserve(size);
    size_ = static_cast<size_t>(fill(data_.get() + size_) - data_.get());
  }
  static size_t VarintSize(uint64_t value) {
    size_t size = 1;
    for (; value >= 0x80; value >>= 7) ++size;
    return size;
  }
  static char* Encode(uint64_t value, char* out) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
  }
  static char* EncodeHeader(uint32_t number, size_t size, char* out) {
    return Encode(size, Encode(BytesTag(number), out));
  }
  // A nested message, whose fields `write` adds.
  template <class Write>
  void message_field(uint32_t number, Write write) {
    header(number, 0);
    const size_t start = size_;
    write();
    if (size_ - start < 0x80) {
      data_[start - 1] = static_cast<char>(size_ - start);
    } else {
      widen_length(start);
    }
  }

 private:
  void grow(size_t extra);
  void widen_length(size_t start);

  Block data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace onnx_light::core::proto
