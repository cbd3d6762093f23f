#include "common/support/bytes.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <stdexcept>

namespace sigmaq {

Hash hash_of(ByteView bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::string to_hex(const Hash& hash) { return fmt::format("{:016x}{:016x}", hash[0], hash[1]); }

void ByteWriter::append(ByteView view) { bytes_.insert(bytes_.end(), view.begin(), view.end()); }

ByteView ByteReader::take(std::uint64_t count, std::size_t size) {
  if (count > rest_.size() / size) throw std::runtime_error("the data ends early");
  const ByteView taken = rest_.first(count * size);
  rest_ = rest_.subspan(taken.size());
  return taken;
}

}  // namespace sigmaq
