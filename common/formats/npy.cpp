#include "common/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <vector>

#include "common/support/atomic_file.h"

namespace sigmaq {

void write_npy(const std::filesystem::path& path, std::span<const std::size_t> shape,
               const std::function<void(std::size_t, std::span<double>)>& add_slab) {
  constexpr std::string_view kMagicAndVersion("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t kAlignment = 64;
  std::string header =
      fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}), }}", fmt::join(shape, ", "));
  const std::size_t unpadded = kMagicAndVersion.size() + sizeof(std::uint16_t) + header.size() + 1;
  header += std::string(-unpadded % kAlignment, ' ') + '\n';
  const std::array length{std::uint16_t(header.size())};
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(kMagicAndVersion)));
  file.write(std::as_bytes(std::span(length)));
  file.write(std::as_bytes(std::span(header)));
  std::vector<double> slab(
      std::accumulate(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies()));
  for (std::size_t first = 0; first < shape.front(); ++first) {
    std::ranges::fill(slab, 0.0);
    add_slab(first, slab);
    file.write(std::as_bytes(std::span(slab)));
  }
  file.commit();
}

}  // namespace sigmaq
