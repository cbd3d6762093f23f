#include "common/jobs/qmc_blocks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <tuple>

namespace sigmaq {
namespace {

constexpr std::size_t kRecordBytes = 112;

void for_each_field(auto& record, const auto& visit) {
  auto& sums = record.sums;
  std::apply([&](auto&... field) { (visit(field), ...); },
             std::tie(record.stream, record.series, record.first, record.strides, sums.samples, sums.weight,
                      sums.energy, sums.energy_squared, sums.kinetic, sums.potential, sums.dipole[0],
                      sums.dipole[1], sums.dipole[2], sums.acceptance));
}

}  // namespace

std::uint64_t cell_end(std::uint64_t stride, std::uint64_t block_strides, std::uint64_t cells_per_doubling) {
  const std::uint64_t block = stride / block_strides;
  const std::uint64_t blocks = std::max<std::uint64_t>(1, std::bit_floor(block) / cells_per_doubling);
  return (block / blocks + 1) * blocks * block_strides;
}

Bytes encode(std::span<const BlockRecord> records) {
  ByteWriter writer;
  for (const BlockRecord& record : records) for_each_field(record, [&](auto field) { writer.put(field); });
  return writer.take();
}

std::vector<BlockRecord> decode_records(ByteView bytes, std::size_t series) {
  constexpr std::uint64_t kMostStrides = std::uint64_t(1) << 48;
  ByteReader reader(bytes);
  std::vector<BlockRecord> records((bytes.size() + kRecordBytes - 1) / kRecordBytes);
  for (BlockRecord& record : records) {
    bool is_finite = true;
    for_each_field(record,
                   [&]<class T>(T& field) { is_finite &= std::isfinite(double(field = reader.get<T>())); });
    if (!is_finite || record.series >= series || record.first > kMostStrides || record.strides == 0 ||
        record.strides > kMostStrides || record.sums.weight <= 0)
      throw std::runtime_error("a block holds a value that is out of range");
  }
  return records;
}

}  // namespace sigmaq
