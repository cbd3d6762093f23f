#include "common/jobs/qmc_blocks.h"

#include <cmath>
#include <stdexcept>

namespace sigmaq {

std::uint64_t cell_end(std::uint64_t stride, std::uint64_t block_strides, std::uint64_t cells_per_doubling) {
  const std::uint64_t block = stride / block_strides;
  const std::uint64_t blocks = std::max<std::uint64_t>(1, std::bit_floor(block) / cells_per_doubling);
  return (block / blocks + 1) * blocks * block_strides;
}

void check(const BlockRecord& record, std::size_t series) {
  constexpr std::uint64_t kMostStrides = std::uint64_t(1) << 48;
  const auto are_finite = [](auto... sums) { return (std::isfinite(sums) && ...); };
  if (!std::apply(are_finite, qmc::Block::fields(record.sums)) || record.series >= series ||
      record.first > kMostStrides || record.strides == 0 || record.strides > kMostStrides ||
      record.sums.weight <= 0)
    throw std::runtime_error("a block holds a value that is out of range");
}

Bytes encode(const QmcParcel& parcel) {
  return parcel.records.empty() && parcel.walkers.empty() ? Bytes() : bytes_of_values(parcel);
}

QmcParcel decode_parcels(ByteView bytes, std::size_t series, int electrons) {
  QmcParcel all;
  for (ByteReader reader(bytes); !reader.is_at_end();) {
    const auto [records, walkers] = reader.get<QmcParcel>();
    for (const BlockRecord& record : records) check(record, series);
    if (walkers.size() % (3 * electrons) != 0 ||
        !std::ranges::all_of(walkers, [](double coordinate) { return std::isfinite(coordinate); }))
      throw std::runtime_error("a walker does not fit the trial function");
    all.records.insert(all.records.end(), records.begin(), records.end());
    all.walkers.insert(all.walkers.end(), walkers.begin(), walkers.end());
  }
  return all;
}

}  // namespace sigmaq
