// Reads what sigmaq might read of the TREXIO file that is its argument, but of long arrays only the start.
// It ends with status 0 unless it crashes. Errors are left to the real reader, which meets them again.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "common/formats/hdf5_fields.h"
#include "common/formats/trexio_fields.h"
#include "common/formats/trexio_file.h"

namespace sigmaq {
namespace {

constexpr std::array<FieldFamily, 10> kOtherFields{{
    {FieldFamily::kInteger, "",
     "metadata_code_num electron_num electron_up_num electron_dn_num mo_num determinant_num"},
    {FieldFamily::kReal, "", "nucleus_repulsion"},
    {FieldFamily::kName, "", "mo_type"},
    kCodeField,
    {FieldFamily::kName, "mo_num", "mo_class"},
    {FieldFamily::kInteger, "mo_num", "mo_spin"},
    {FieldFamily::kReal, "mo_num", "mo_occupation mo_energy"},
    {FieldFamily::kReal, "mo_num mo_num",
     "mo_1e_int_core_hamiltonian mo_1e_int_core_hamiltonian_im mo_1e_int_kinetic mo_1e_int_kinetic_im "
     "mo_1e_int_potential_n_e mo_1e_int_ecp"},
    kCoefficientFields,
    kIrrepField,
}};

constexpr std::int64_t kProbedEntries = 1 << 16;

bool succeeds(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void probe_family(const TrexioFile& file, const FieldFamily& family) {
  for (const std::string& name : words_in(family.names)) {
    TrexioFields ignored;
    succeeds([&] { read_fields(file, {family.type, family.shape, name.c_str()}, ignored); });
  }
}

void probe_integrals(const TrexioFile& file) {
  if (!file.has(SIGMAQ_TREXIO(has_mo_2e_int_eri))) return;
  std::int64_t count =
      std::clamp<std::int64_t>(file.get(SIGMAQ_TREXIO(read_mo_2e_int_eri_size)), 1, kProbedEntries);
  std::vector<std::int32_t> indices(4 * count);
  std::vector<double> values(count);
  file.call(SIGMAQ_TREXIO(read_mo_2e_int_eri), 0, &count, indices.data(), values.data());
}

void probe_determinants(const TrexioFile& file) {
  const std::int64_t words = 2 * std::int64_t{file.get(SIGMAQ_TREXIO(get_int64_num))};
  if (!file.has(SIGMAQ_TREXIO(has_determinant_list)) || words < 1 || words > kProbedEntries) return;
  std::int64_t count =
      std::clamp<std::int64_t>(file.get(SIGMAQ_TREXIO(read_determinant_num_64)), 1, kProbedEntries / words);
  std::vector<std::int64_t> bits(words * count);
  file.call(SIGMAQ_TREXIO(read_determinant_list), 0, &count, bits.data());
}

void probe_raw_fields(const TrexioFile& file) {
  for (const char* field :
       {"state_num", "state_id", "state_energy", "determinant_coefficient", kRadialPowerField})
    succeeds([&] { read_hdf5_numbers(file, field); });
  for (const char* field : kLaterPrimitiveFields) succeeds([&] { read_hdf5_numbers(file, field); });
  for (const char* field : {"state_label", "state_file_name"})
    succeeds([&] { read_hdf5_names(file, field); });
  int state = 1;
  while (!read_hdf5_numbers(file, coefficient_field(state)).empty()) ++state;
}

std::uintmax_t bytes_in(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return std::filesystem::file_size(path);
  std::uintmax_t bytes = 0;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(path))
    if (entry.is_regular_file()) bytes += entry.file_size();
  return bytes;
}

// A file that the libraries spin on must end too. Sound ones are read far faster than this.
void limit_processor_time(const std::filesystem::path& path) {
  constexpr rlim_t kLeastSeconds = 5;
  constexpr rlim_t kBytesASecond = 1 << 20;
  const rlim_t seconds = kLeastSeconds + bytes_in(path) / kBytesASecond;
  const rlimit limit{seconds, seconds};
  setrlimit(RLIMIT_CPU, &limit);
}

void probe(const std::filesystem::path& path) {
  limit_processor_time(path);
  const TrexioFile file(path);
  for (const FieldFamily& family : kBasisFields) probe_family(file, family);
  for (const FieldFamily& family : kOtherFields) probe_family(file, family);
  succeeds([&] { probe_integrals(file); });
  if (file.is_text()) return;  // the rest is read without libtrexio
  succeeds([&] { probe_determinants(file); });
  probe_raw_fields(file);
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** arguments) {
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  if (count == 2) sigmaq::succeeds([&] { sigmaq::probe(arguments[1]); });
  _exit(0);  // without the libraries' own work at the end
}
