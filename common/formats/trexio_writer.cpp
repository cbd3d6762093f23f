#include "common/formats/trexio_writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "common/formats/trexio_file.h"
#include "common/formats/trexio_text_list.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kWrittenAtOnce = 1 << 20;

// libtrexio writes by name, and its text back end a whole folder, so AtomicFile cannot serve. The draft is
// made in a scratch folder beside the destination.
class Draft {
 public:
  explicit Draft(const fs::path& destination) : destination_(fs::weakly_canonical(destination)) {
    if (!destination_.has_filename()) destination_ = destination_.parent_path();
    std::string name = destination_.string() + ".partial-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail();
    folder_ = name;
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  fs::path path() const { return folder_ / "draft"; }

  void commit() const {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
      const int descriptor = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
      const bool is_flushed = descriptor >= 0 && (fsync(descriptor) == 0 || entry.is_directory());
      if (descriptor >= 0) close(descriptor);
      if (!is_flushed) fail();
    }
    if (!fs::is_directory(destination_)) return fs::rename(path(), destination_);
    if (renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, destination_.c_str(), RENAME_EXCHANGE) == 0) return;
    // NFS and Lustre cannot exchange. A kill between these steps leaves both versions whole, under other
    // names.
    const fs::path old = folder_.string() + ".old";
    fs::rename(destination_, old);
    fs::rename(path(), destination_);
    fs::remove_all(old);
  }

 private:
  [[noreturn]] void fail() const {
    throw std::system_error(errno, std::generic_category(), "cannot write " + destination_.string());
  }

  fs::path destination_;
  fs::path folder_;
};

// These groups describe the wave function that is being replaced.
void copy_without_states(const fs::path& original, const fs::path& copy) {
  const auto copy_writable = [](const fs::path& from, const fs::path& to) {
    fs::copy_file(from, to);
    fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
  };
  if (!fs::is_directory(original)) return copy_writable(original, copy);
  fs::create_directory(copy);
  for (const fs::directory_entry& entry : fs::directory_iterator(original)) {
    const std::string name = entry.path().filename();
    const std::array stale = {"determinant", "csf", "state", "rdm"};
    if (entry.is_regular_file() &&
        std::ranges::none_of(stale, [&](auto group) { return name.starts_with(group); }))
      copy_writable(entry.path(), copy / name);
  }
}

void delete_states(const TrexioFile& file) {
  if (file.has(SIGMAQ_TREXIO(has_determinant))) file.call(SIGMAQ_TREXIO(delete_determinant));
  if (file.has(SIGMAQ_TREXIO(has_csf))) file.call(SIGMAQ_TREXIO(delete_csf));
  if (file.has(SIGMAQ_TREXIO(has_state))) file.call(SIGMAQ_TREXIO(delete_state));
  if (file.has(SIGMAQ_TREXIO(has_rdm))) file.call(SIGMAQ_TREXIO(delete_rdm));
}

template <class Function>
void write_names(const TrexioFile& file, Function function, const std::vector<std::string>& names) {
  constexpr int kLongestName = 64;
  std::vector<const char*> pointers(names.size());
  std::ranges::transform(names, pointers.begin(), [](const std::string& name) { return name.c_str(); });
  file.call(function, pointers.data(), kLongestName);
}

void write_system(const TrexioFile& file, const System& system) {
  const Integrals& integrals = system.integrals;
  file.call(SIGMAQ_TREXIO(write_mo_num), integrals.orbitals);
  file.call(SIGMAQ_TREXIO(write_nucleus_repulsion), integrals.core);
  file.call(SIGMAQ_TREXIO(write_mo_1e_int_core_hamiltonian), integrals.one_body[kAlpha].data());
  std::vector<std::string> irreps(system.orbital_irreps.size());
  std::ranges::transform(system.orbital_irreps, irreps.begin(),
                         [](int label) { return std::to_string(label + 1); });
  write_names(file, SIGMAQ_TREXIO(write_mo_symmetry), irreps);

  const TwoBodyEntry zero{};  // an empty list cannot be written
  std::span entries(integrals.opposite_spin->entries());
  if (entries.empty()) entries = {&zero, 1};
  for (std::size_t start = 0; start < entries.size(); start += kWrittenAtOnce) {
    std::vector<std::int32_t> indices;
    std::vector<double> values;
    for (const TwoBodyEntry& e : entries.subspan(start, std::min(kWrittenAtOnce, entries.size() - start))) {
      const auto [q, p] = std::minmax(e.p, e.q);
      const auto [s, r] = std::minmax(e.r, e.s);
      indices.insert(indices.end(), {p, r, q, s});
      values.push_back(e.value);
    }
    file.call(SIGMAQ_TREXIO(write_mo_2e_int_eri), start, values.size(), indices.data(), values.data());
  }
}

void write_states(const TrexioFile& file, const WaveFunction& wave_function) {
  const DeterminantList& list = wave_function.determinants;
  // A list may have another spin projection than the input had.
  const int up = electrons_in(list.alpha[0]);
  const int down = electrons_in(list.beta[0]);
  file.call(SIGMAQ_TREXIO(write_electron_up_num), up);
  file.call(SIGMAQ_TREXIO(write_electron_dn_num), down);
  for (std::size_t start = 0; start < list.size(); start += kWrittenAtOnce) {
    const std::size_t count = std::min(kWrittenAtOnce, list.size() - start);
    std::vector<std::int64_t> bits;
    for (std::size_t i = start; i < start + count; ++i)
      for (const String string : {list.alpha[i], list.beta[i]})
        bits.insert(bits.end(), string.begin(), string.end());
    file.call(SIGMAQ_TREXIO(write_determinant_list), start, count, bits.data());
  }
  if (wave_function.states.empty()) return;
  file.call(SIGMAQ_TREXIO(write_state_num), wave_function.states.size());
  std::vector<std::string> labels;
  for (const WaveFunction::State& state : wave_function.states) {
    file.call(SIGMAQ_TREXIO(set_state), labels.size());
    file.call(SIGMAQ_TREXIO(write_determinant_coefficient), 0, list.size(), state.coefficients.data());
    labels.push_back(fmt::format("E={}", state.energy));  // version 2.2 has no field for it
  }
  write_names(file, SIGMAQ_TREXIO(write_state_label), labels);
}

// Whether the release that made this file reads the wide text list, or else nothing reads the narrow one.
bool needs_wide_list(const TrexioFile& file, const DeterminantList& list) {
  std::array<char, 64> text{};
  if (file.has(SIGMAQ_TREXIO(has_metadata_package_version)))
    file.call(SIGMAQ_TREXIO(read_metadata_package_version), text.data(), text.size() - 1);
  const auto is_long = [](Word word) { return word > 9'999'999'999; };
  return strverscmp(text.data(), "2.5.0") > 0 || std::ranges::any_of(list.alpha.bits(), is_long) ||
         std::ranges::any_of(list.beta.bits(), is_long);
}

}  // namespace

void write_trexio(const fs::path& output, TrexioBackEnd back_end, const WaveFunction& wave_function,
                  const std::optional<fs::path>& original, const System& system) {
  const Draft draft(output);
  if (original) copy_without_states(*original, draft.path());
  TrexioFile file(draft.path(), original ? 'u' : 'w',
                  back_end == TrexioBackEnd::kText ? TREXIO_TEXT : TREXIO_HDF5, output.string());
  if (original)
    delete_states(file);
  else
    write_system(file, system);
  write_states(file, wave_function);
  const bool widen = back_end == TrexioBackEnd::kText && needs_wide_list(file, wave_function.determinants);
  file.close();
  if (widen) write_wide_trexio_text_list(draft.path(), wave_function.determinants);

  draft.commit();
}

}  // namespace sigmaq
