#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

struct XXH3_state_s;

namespace sigmaq {

static_assert(std::endian::native == std::endian::little, "stored and sent numbers are little-endian");

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;

// XXH3-128. It names data and detects damage; it is no defence against forgery.
using Hash = std::array<std::uint64_t, 2>;
Hash hash_of(ByteView bytes);
std::string to_hex(const Hash& hash);

// The same hash, of bytes that come in pieces.
class Hasher {
 public:
  Hasher();

  void add(ByteView bytes);
  Hash hash() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

// A record lists its fields once, for writing and for reading:
//   static auto fields(auto& m) { return std::tie(m.first, m.second); }
template <class T>
concept Record = requires(T& value) {
  T::fields(value);
};

template <class T>
concept Sequence = requires(T& value) {
  value.resize(0);
};

template <class T>
concept OptionalValue = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
concept Alternatives = requires(T& value) {
  value.valueless_by_exception();
};

// It is written as it lies in memory.
template <class T>
concept PlainValue = std::is_trivially_copyable_v<T> && !Record<T> && !OptionalValue<T> && !Alternatives<T> &&
                     !std::same_as<T, bool>;

// Lays values end to end. A sequence is a 64-bit count and then its items, a bool is one byte, and an
// optional value is a bool and then any value. A variant is a byte for its alternative, and then that.
class Encoder {
 public:
  virtual ~Encoder() = default;

  template <class T>
  void put(const T& value) {
    if constexpr (Record<T>) {
      std::apply([&](const auto&... field) { (put(field), ...); }, T::fields(value));
    } else if constexpr (Sequence<T>) {
      put_array(value);
    } else if constexpr (OptionalValue<T>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (Alternatives<T>) {
      put(std::uint8_t(value.index()));
      std::visit([&](const auto& alternative) { put(alternative); }, value);
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      append(std::as_bytes(std::span(&value, 1)));
    }
  }

  template <class Array>
  void put_array(const Array& values) {
    put<std::uint64_t>(std::size(values));
    put_items(values);
  }

  template <class Array>
  void put_items(const Array& values) {
    if constexpr (PlainValue<std::ranges::range_value_t<Array>>)
      append(std::as_bytes(std::span(values)));
    else
      for (const auto& value : values) put(value);
  }

 private:
  virtual void append(ByteView bytes) = 0;
};

// Returns whether the variant has such an alternative.
template <class... Types>
bool emplace_alternative(std::variant<Types...>& value, std::size_t index) {
  std::size_t next = 0;
  return ((next++ == index && (value.template emplace<Types>(), true)) || ...);
}

// Reads what an Encoder wrote. Throws std::runtime_error when the bytes run out.
class Decoder {
 public:
  virtual ~Decoder() = default;

  template <class T>
  T get() {
    T value{};
    get(value);
    return value;
  }

  template <class T>
  void get(T& value) {
    if constexpr (Record<T>) {
      std::apply([&](auto&... field) { (get(field), ...); }, T::fields(value));
    } else if constexpr (Sequence<T>) {
      get_items(value, get<std::uint64_t>());
    } else if constexpr (OptionalValue<T>) {
      value = get<bool>() ? T(get<typename T::value_type>()) : T();
    } else if constexpr (Alternatives<T>) {
      if (!emplace_alternative(value, get<std::uint8_t>()))
        throw std::runtime_error("a value is of no known kind");
      std::visit([&](auto& alternative) { get(alternative); }, value);
    } else if constexpr (std::same_as<T, bool>) {
      value = get<std::uint8_t>() != 0;
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      read(std::as_writable_bytes(std::span(&value, 1)));
    }
  }

  // Memory grows with what the bytes hold, not with what they claim.
  template <class Array>
  void get_items(Array& values, std::uint64_t count) {
    using Item = typename Array::value_type;
    constexpr std::size_t kFirstBytes = 1 << 20;
    constexpr std::size_t kGrowth = 8;
    values.clear();
    while (values.size() < count) {
      if constexpr (PlainValue<Item>) {
        const std::size_t start = values.size();
        const std::size_t size = std::min<std::uint64_t>(count, kGrowth * start + kFirstBytes / sizeof(Item));
        values.reserve(size);
        values.resize(size);
        read(std::as_writable_bytes(std::span(values).subspan(start)));
      } else {
        get(values.emplace_back());
      }
    }
  }

  template <class T>
  std::vector<T> get_array() {
    return get<std::vector<T>>();
  }

  virtual void read(std::span<std::byte> bytes) = 0;
};

class ByteWriter : public Encoder {
 public:
  Bytes take() { return std::move(bytes_); }

 private:
  void append(ByteView view) override;
  Bytes bytes_;
};

class ByteReader : public Decoder {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  // The bytes of an array of T, in place and so not aligned.
  template <class T>
  ByteView view_array() {
    return take(get<std::uint64_t>(), sizeof(T));
  }

  void read(std::span<std::byte> bytes) override;
  bool is_at_end() const { return rest_.empty(); }

 private:
  ByteView take(std::uint64_t count, std::size_t size);
  ByteView rest_;
};

template <class... Values>
Bytes bytes_of_values(const Values&... values) {
  ByteWriter writer;
  (writer.put(values), ...);
  return writer.take();
}

// The hash of some values, as an Encoder would write them.
template <class... Values>
Hash hash_of_values(const Values&... values) {
  struct : Encoder {
    void append(ByteView bytes) override { hasher.add(bytes); }
    Hasher hasher;
  } encoder;
  (encoder.put(values), ...);
  return encoder.hasher.hash();
}

}  // namespace sigmaq
