#include "common/support/bytes.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <stdexcept>

namespace sigmaq {

Hash hash_of(ByteView bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string to_hex(const Hash& hash) { return fmt::format("{:016x}{:016x}", hash[0], hash[1]); }

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(ByteView bytes) { XXH3_128bits_update(state_.get(), bytes.data(), bytes.size()); }

Hash Hasher::hash() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.high64, hash.low64};
}

void ByteReader::read(std::span<std::byte> bytes) { std::ranges::copy(take(bytes.size(), 1), bytes.begin()); }

void ByteWriter::append(ByteView view) { bytes_.insert(bytes_.end(), view.begin(), view.end()); }

ByteView ByteReader::take(std::uint64_t count, std::size_t size) {
  if (count > rest_.size() / size) throw std::runtime_error("the data ends early");
  const ByteView taken = rest_.first(count * size);
  rest_ = rest_.subspan(taken.size());
  return taken;
}

}  // namespace sigmaq
