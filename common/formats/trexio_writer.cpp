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

// With `replaces_states`, all the groups that describe a wave function go; otherwise only its density
// matrices.
void copy_without_stale(const fs::path& original, const fs::path& copy, bool replaces_states) {
  const auto copy_writable = [](const fs::path& from, const fs::path& to) {
    fs::copy_file(from, to);
    fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
  };
  if (!fs::is_directory(original)) return copy_writable(original, copy);
  fs::create_directory(copy);
  for (const fs::directory_entry& entry : fs::directory_iterator(original)) {
    const std::string name = entry.path().filename();
    const bool is_of_states =
        name.starts_with("determinant") || name.starts_with("csf") || name.starts_with("state");
    if (entry.is_regular_file() && !name.starts_with("rdm") && !(replaces_states && is_of_states))
      copy_writable(entry.path(), copy / name);
  }
}

void delete_stale(const TrexioFile& file, bool replaces_states) {
  if (file.has(SIGMAQ_TREXIO(has_rdm))) file.call(SIGMAQ_TREXIO(delete_rdm));
  if (!replaces_states) return;
  if (file.has(SIGMAQ_TREXIO(has_determinant))) file.call(SIGMAQ_TREXIO(delete_determinant));
  if (file.has(SIGMAQ_TREXIO(has_csf))) file.call(SIGMAQ_TREXIO(delete_csf));
  if (file.has(SIGMAQ_TREXIO(has_state))) file.call(SIGMAQ_TREXIO(delete_state));
}

void write_integrals(const TrexioFile& file, const Integrals& integrals) {
  file.call(SIGMAQ_TREXIO(write_mo_num), integrals.orbitals);
  file.call(SIGMAQ_TREXIO(write_nucleus_repulsion), integrals.core);
  file.call(SIGMAQ_TREXIO(write_mo_1e_int_core_hamiltonian), integrals.one_body[kAlpha].data());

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

void write_electrons(const TrexioFile& file, std::array<int, 2> electrons) {
  file.call(SIGMAQ_TREXIO(write_electron_up_num), electrons[kAlpha]);
  file.call(SIGMAQ_TREXIO(write_electron_dn_num), electrons[kBeta]);
}

void write_states(const TrexioFile& file, const WaveFunction& wave_function) {
  const DeterminantList& list = wave_function.determinants;
  // A list may have another spin projection than the input had.
  write_electrons(file, {electrons_in(list.alpha[0]), electrons_in(list.beta[0])});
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

back_end_t code_of(TrexioBackEnd back_end) {
  return back_end == TrexioBackEnd::kText ? TREXIO_TEXT : TREXIO_HDF5;
}

class OpenDraft {
 public:
  // An empty file.
  OpenDraft(const fs::path& output, TrexioBackEnd back_end) : draft(output) {
    file_.emplace(draft.path(), 'w', code_of(back_end), output.string());
  }

  // The original without its stale groups, or else the system.
  OpenDraft(const fs::path& output, TrexioBackEnd back_end, const std::optional<fs::path>& original,
            const System& system, bool replaces_states)
      : draft(output) {
    if (original) copy_without_stale(*original, draft.path(), replaces_states);
    file_.emplace(draft.path(), original ? 'u' : 'w', code_of(back_end), output.string());
    if (original) {
      delete_stale(*file_, replaces_states);
    } else {
      write_integrals(*file_, system.integrals);
      write_names(*file_, SIGMAQ_TREXIO(write_mo_symmetry), irrep_numbers(system));
    }
  }

  TrexioFile& file() { return *file_; }

  const Draft draft;

 private:
  std::optional<TrexioFile> file_;
};

bool has_electrons(const fs::path& path, TrexioBackEnd back_end, std::array<int, 2> electrons) {
  const TrexioFile file(path, 'r', code_of(back_end), path.string());
  return file.has(SIGMAQ_TREXIO(has_electron_up_num)) && file.has(SIGMAQ_TREXIO(has_electron_dn_num)) &&
         file.get(SIGMAQ_TREXIO(read_electron_up_num)) == electrons[kAlpha] &&
         file.get(SIGMAQ_TREXIO(read_electron_dn_num)) == electrons[kBeta];
}

void finish_with_states(OpenDraft& open, TrexioBackEnd back_end, const WaveFunction& wave_function) {
  write_states(open.file(), wave_function);
  const bool widen =
      back_end == TrexioBackEnd::kText && needs_wide_list(open.file(), wave_function.determinants);
  open.file().close();
  if (widen) write_wide_trexio_text_list(open.draft.path(), wave_function.determinants);
  open.draft.commit();
}

}  // namespace

void write_trexio(const fs::path& output, TrexioBackEnd back_end, const WaveFunction& wave_function,
                  const std::optional<fs::path>& original, const System& system) {
  OpenDraft open(output, back_end, original, system, true);
  finish_with_states(open, back_end, wave_function);
}

void write_trexio(const fs::path& output, TrexioBackEnd back_end, const WaveFunction& wave_function,
                  const NaturalInput& input) {
  OpenDraft open(output, back_end);
  write_integrals(open.file(), input.system.integrals);
  write_natural_orbitals(open.file(), input, wave_function);
  finish_with_states(open, back_end, wave_function);
}

void write_trexio(const fs::path& output, TrexioBackEnd back_end, const StoredDensities& densities,
                  const std::optional<fs::path>& original, const System& system) {
  const bool keeps_states = original && has_electrons(*original, back_end, densities.electrons);
  OpenDraft open(output, back_end, original, system, !keeps_states);
  if (!keeps_states) write_electrons(open.file(), densities.electrons);
  write_rdm_group(open.file(), densities);
  open.file().close();
  open.draft.commit();
}

}  // namespace sigmaq
