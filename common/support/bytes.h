#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace sigmaq {

static_assert(std::endian::native == std::endian::little, "stored and sent numbers are little-endian");

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

// XXH3-128. It names data and detects damage; it is no defence against forgery.
using Hash = std::array<std::uint64_t, 2>;
Hash hash_of(ByteView bytes);
std::string to_hex(const Hash& hash);

// Lays plain values and arrays of them end to end.
class ByteWriter {
 public:
  template <class T>
  requires std::is_trivially_copyable_v<T>
  void put(const T& value) { append(std::as_bytes(std::span(&value, 1))); }

  template <class Array>
  void put_array(const Array& values) {
    put<std::uint64_t>(std::size(values));
    append(std::as_bytes(std::span(values)));
  }

  Bytes take() { return std::move(bytes_); }

 private:
  void append(ByteView view);
  Bytes bytes_;
};

// Reads what a ByteWriter wrote. Throws std::runtime_error, before allocating, when the bytes run out.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  template <class T>
  requires std::is_trivially_copyable_v<T> T get() {
    T value;
    std::memcpy(&value, take(1, sizeof(T)).data(), sizeof(T));
    return value;
  }

  // The bytes of an array of T, in place and so not aligned.
  template <class T>
  ByteView view_array() {
    return take(get<std::uint64_t>(), sizeof(T));
  }

  template <class T>
  std::vector<T> get_array() {
    const ByteView view = view_array<T>();
    std::vector<T> values(view.size() / sizeof(T));
    if (!view.empty()) std::memcpy(values.data(), view.data(), view.size());
    return values;
  }

 private:
  ByteView take(std::uint64_t count, std::size_t size);
  ByteView rest_;
};

}  // namespace sigmaq
