#include "common/formats/trexio_input.h"

#include <algorithm>
#include <cmath>

#include "common/formats/fields.h"
#include "common/formats/trexio_fields.h"
#include "common/formats/trexio_probe.h"
#include "common/support/errors.h"

namespace sigmaq {

TrexioFile open_trexio(const std::filesystem::path& path) {
  // The probe must not meet the locks of files that another thread has open.
  const TrexioLibrary turn;
  if (crashes_trexio_probe(path))
    throw InputError("{}: the TREXIO file is truncated or damaged", path.string());
  return TrexioFile(path);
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

bool is_written_by(const TrexioFile& file, std::string_view code) {
  TrexioFields fields;
  if (file.has(SIGMAQ_TREXIO(has_metadata_code_num))) read_fields(file, kCodeField, fields);
  return std::ranges::any_of(fields.names[kCodeField.names],
                             [&](const std::string& name) { return in_capitals(name).starts_with(code); });
}

}  // namespace sigmaq
