#include "common/sigma/product_statistics.h"

namespace sigmaq {

void ProductStatistics::record(std::size_t width, double seconds) {
  ProductTimes& of_width = times.at(width - 1);
  of_width = {of_width.count + 1, of_width.seconds + seconds,
              of_width.count == 0 ? seconds : std::min(of_width.fastest, seconds)};
}

void ProductStatistics::add(const ProductStatistics& later) {
  for (std::size_t width = 0; width < times.size(); ++width) {
    const ProductTimes& more = later.times[width];
    if (more.count != 0)
      times[width] = {times[width].count + more.count, times[width].seconds + more.seconds, more.fastest};
  }
  const IndexStatistics earlier = std::exchange(index, later.index);
  index.seconds += earlier.seconds;
  index.seconds_in_products += earlier.seconds_in_products;
  if (!later.device.name.empty())
    device = {later.device.name, device.vectors + later.device.vectors, device.bytes + later.device.bytes,
              device.flops + later.device.flops};
}

double ProductStatistics::seconds() const {
  double sum = 0;
  for (const ProductTimes& of_width : times) sum += of_width.seconds;
  return sum;
}

std::uint64_t ProductStatistics::vectors() const {
  std::uint64_t sum = 0;
  for (std::size_t k = 0; k < times.size(); ++k) sum += (k + 1) * times[k].count;
  return sum;
}

// The list kernel pads a block to a power of two, so five vectors are cheaper as four and one.
std::size_t next_width(std::size_t left, int widest) {
  return std::min<std::size_t>(widest, left == 5 ? 4 : left);
}

}  // namespace sigmaq
