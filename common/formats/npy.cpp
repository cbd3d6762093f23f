#include "common/formats/npy.h"

#include <fmt/format.h>

#include "common/support/atomic_file.h"

namespace sigmaq {

void write_npy(const std::filesystem::path& path, std::span<const double> values,
               std::span<const std::size_t> shape) {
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
  file.write(std::as_bytes(values));
  file.commit();
}

}  // namespace sigmaq
