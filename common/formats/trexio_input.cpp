#include "common/formats/trexio_input.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "common/support/errors.h"

namespace sigmaq {

TrexioFile open_trexio(const std::filesystem::path& path, void (*rehearse)(const TrexioFile&)) {
  const back_end_t back_end = std::filesystem::is_directory(path) ? TREXIO_TEXT : TREXIO_HDF5;
  TrexioFile::load_library();
  const pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    try {
      rehearse(TrexioFile(path, 'r', back_end, ""));
    } catch (...) {  // The parent meets the same error, and reports it.
    }
    _exit(0);
  }
  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) throw InputError("{}: the TREXIO file is truncated or damaged", path.string());
  return {path, 'r', back_end, path.string()};
}

void require_field(const TrexioFile& file, bool is_present, std::string_view field) {
  if (!is_present) throw InputError("{}: the TREXIO file has no {}", file.name(), field);
}

void check_finite(const TrexioFile& file, std::span<const double> values, std::string_view field) {
  if (!std::ranges::all_of(values, [](double value) { return std::abs(value) <= 1e100; }))
    throw InputError("{}: {} holds a value that is not a finite number", file.name(), field);
}

std::array<int, 2> trexio_electrons(const TrexioFile& file, int orbitals) {
  require_field(file, file.has(SIGMAQ_TREXIO(has_electron_up_num)), "electron.up_num");
  const std::int64_t up = file.get(SIGMAQ_TREXIO(read_electron_up_num_64));
  std::int64_t down = 0;
  if (file.has(SIGMAQ_TREXIO(has_electron_dn_num)))
    down = file.get(SIGMAQ_TREXIO(read_electron_dn_num_64));
  else
    require_field(
        file,
        file.has(SIGMAQ_TREXIO(has_electron_num)) && file.get(SIGMAQ_TREXIO(read_electron_num_64)) == up,
        "electron.dn_num");
  if (std::min(up, down) < 0 || std::max(up, down) > orbitals)
    throw InputError("{}: {} up and {} down electrons do not fit in {} orbitals", file.name(), up, down,
                     orbitals);
  return {int(up), int(down)};
}

}  // namespace sigmaq
