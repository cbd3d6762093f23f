#include "common/formats/trexio_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "common/formats/trexio_input.h"
#include "common/formats/trexio_reader.h"
#include "common/formats/trexio_states.h"
#include "common/formats/trexio_text_list.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kWrittenAtOnce = 1 << 20;

// Enough to tell whether the determinants of a file are over the orbitals of another.
constexpr std::array<FieldFamily, 4> kOrbitalTraits{{
    {FieldFamily::kInteger, "", "mo_num ao_num"},
    {FieldFamily::kName, "", "mo_type"},
    {FieldFamily::kReal, "mo_num mo_num", "mo_1e_int_core_hamiltonian"},
    kCoefficientFields,
}};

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

// The density matrices and the state group always go. With `replaces_states`, the wave function goes too.
void copy_without_stale(const fs::path& original, const fs::path& copy, bool replaces_states) {
  const auto copy_writable = [](const fs::path& from, const fs::path& to) {
    fs::copy_file(from, to);
    fs::permissions(to, fs::perms::owner_write, fs::perm_options::add);
  };
  if (!fs::is_directory(original)) return copy_writable(original, copy);
  fs::create_directory(copy);
  for (const fs::directory_entry& entry : fs::directory_iterator(original)) {
    const std::string name = entry.path().filename();
    const bool is_stale = name.starts_with("rdm") || name.starts_with("state") ||
                          (replaces_states && (name.starts_with("determinant") || name.starts_with("csf")));
    if (entry.is_regular_file() && !is_stale) copy_writable(entry.path(), copy / name);
  }
}

// libtrexio takes a group for empty if it holds only single numbers, so it is not asked.
void delete_stale_from_hdf5(const TrexioFile& file, bool replaces_states) {
  file.call(SIGMAQ_TREXIO(delete_rdm));
  file.call(SIGMAQ_TREXIO(delete_state));
  if (!replaces_states) return;
  file.call(SIGMAQ_TREXIO(delete_determinant));
  file.call(SIGMAQ_TREXIO(delete_csf));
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

// Quantum Package's importer stops without these. They are what it would take for a Hamiltonian without
// atoms.
void write_placeholders(const TrexioFile& file) {
  if (!file.has(SIGMAQ_TREXIO(has_ao_num)))
    file.call(SIGMAQ_TREXIO(write_ao_num), file.get(SIGMAQ_TREXIO(read_mo_num)));
  if (file.has(SIGMAQ_TREXIO(has_nucleus_num))) return;
  const std::array<double, 3> zeros{};
  file.call(SIGMAQ_TREXIO(write_nucleus_num), 1);
  file.call(SIGMAQ_TREXIO(write_nucleus_charge), zeros.data());
  file.call(SIGMAQ_TREXIO(write_nucleus_coord), zeros.data());
  write_names(file, SIGMAQ_TREXIO(write_nucleus_label), {"X"});
}

void write_determinants(const TrexioFile& file, const StatesInParts& states) {
  // A list may have another spin projection than the input had.
  write_electrons(file, states.electrons);
  std::size_t start = 0;
  states.read({}, [&](const WaveFunction& part) {
    const DeterminantList& list = part.determinants;
    std::vector<std::int64_t> bits;
    for (std::size_t i = 0; i < list.size(); ++i)
      for (const String string : {list.alpha[i], list.beta[i]})
        bits.insert(bits.end(), string.begin(), string.end());
    file.call(SIGMAQ_TREXIO(write_determinant_list), start, list.size(), bits.data());
    start += list.size();
  });
}

// Whether the release that made this file reads the wide text list, or else nothing reads the narrow one.
bool needs_wide_list(const TrexioFile& file, const StatesInParts& states) {
  if (!file.is_text()) return false;
  std::array<char, 64> text{};
  if (file.has(SIGMAQ_TREXIO(has_metadata_package_version)))
    file.call(SIGMAQ_TREXIO(read_metadata_package_version), text.data(), text.size() - 1);
  const auto is_long = [](Word word) { return word > 9'999'999'999; };
  if (strverscmp(text.data(), "2.5.0") > 0) return true;
  bool has_long = false;
  states.read({}, [&](const WaveFunction& part) {
    has_long |= std::ranges::any_of(part.determinants.alpha.bits(), is_long) ||
                std::ranges::any_of(part.determinants.beta.bits(), is_long);
  });
  return has_long;
}

back_end_t code_of(TrexioBackEnd back_end) {
  return back_end == TrexioBackEnd::kText ? TREXIO_TEXT : TREXIO_HDF5;
}

// What the first file says of the others. The text back end overruns its buffer on longer names.
std::vector<std::string> linked_names(const fs::path& output, TrexioBackEnd back_end, std::size_t states) {
  constexpr std::size_t kLongestTextName = 31;
  std::vector<std::string> names;
  names.reserve(states);
  for (std::size_t state = 0; state < states; ++state)
    names.push_back((trexio_state_path(output, state) / "").parent_path().filename());
  if (back_end == TrexioBackEnd::kText && names.back().size() > kLongestTextName) return {};
  return names;
}

class OpenDraft {
 public:
  // A new file, or else the original without its stale groups.
  OpenDraft(const fs::path& output, TrexioBackEnd back_end, const std::optional<fs::path>& original = {},
            bool replaces_states = true)
      : draft_(output) {
    if (original) copy_without_stale(*original, draft_.path(), replaces_states);
    file_.emplace(draft_.path(), original ? 'u' : 'w', code_of(back_end), output.string());
    if (original && !file_->is_text()) delete_stale_from_hdf5(*file_, replaces_states);
    if (original) return;
    file_->call(SIGMAQ_TREXIO(write_metadata_code_num), 1);
    write_names(*file_, SIGMAQ_TREXIO(write_metadata_code), {"sigmaq"});
  }

  const TrexioFile& file() const { return *file_; }

  void add(const std::vector<RawField>& fields) { raw_.insert(raw_.end(), fields.begin(), fields.end()); }

  // The states must last until the commit. Those after the first go where release 2.2 has them.
  void add_states(const StatesInParts& states, Interval wanted, bool is_wide) {
    write_determinants(*file_, states);
    std::size_t start = 0;
    if (!wanted.empty())
      states.read_state(wanted.first, [&](std::span<const double> some) {
        file_->call(SIGMAQ_TREXIO(write_determinant_coefficient), start, some.size(), some.data());
        start += some.size();
      });
    for (std::size_t k = 1; k < wanted.size(); ++k)
      raw_.push_back({coefficient_field(k), Coefficients{&states, wanted.first + k}});
    if (file_->is_text()) write_trexio_text_list(draft_.path(), states, is_wide);
  }

  void commit() {
    write_placeholders(*file_);
    close_with(*file_, raw_);
    draft_.commit();
  }

 private:
  const Draft draft_;
  std::optional<TrexioFile> file_;
  std::vector<RawField> raw_;
};

void write_system(const TrexioFile& file, const System& system) {
  write_integrals(file, system.integrals);
  write_names(file, SIGMAQ_TREXIO(write_mo_symmetry), irrep_numbers(system));
}

StateGroup group_of(const StatesInParts& states, std::size_t state) {
  StateGroup group{.count = states.energies.size(), .id = state, .energy = states.energies[state]};
  for (const double energy : states.energies) group.labels.push_back(StateGroup::label_for(energy));
  return group;
}

void finish_with_states(OpenDraft& draft, const fs::path& output, TrexioBackEnd back_end,
                        const StatesInParts& states) {
  draft.add_states(states, {0, states.energies.size()}, needs_wide_list(draft.file(), states));
  if (!states.energies.empty()) {
    StateGroup group = group_of(states, 0);
    group.file_names = linked_names(output, back_end, states.energies.size());
    draft.add(fields_of(group));
  }
  draft.commit();
}

// Nothing if its states have other numbers of electrons.
std::optional<StateGroup> state_group_to_keep(const fs::path& original, std::array<int, 2> electrons) {
  const TrexioFile file = open_trexio(original);
  const bool has_electrons = file.has(SIGMAQ_TREXIO(has_electron_up_num)) &&
                             file.has(SIGMAQ_TREXIO(has_electron_dn_num)) &&
                             file.get(SIGMAQ_TREXIO(read_electron_up_num)) == electrons[kAlpha] &&
                             file.get(SIGMAQ_TREXIO(read_electron_dn_num)) == electrons[kBeta];
  return has_electrons ? std::optional(read_state_group(file)) : std::nullopt;
}

// That state alone, or nothing if the file lacks it.
WaveFunction stored_state(const fs::path& original, const StateGroup& group, std::size_t state) {
  if (state < group.id) return {};
  WaveFunction stored = read_trexio_wave_function(original);
  if (state - group.id >= stored.states.size()) return {};
  return {std::move(stored.determinants), {std::move(stored.states[state - group.id])}};
}

}  // namespace

fs::path trexio_state_path(const fs::path& first, std::size_t state) {
  if (state == 0) return first;
  fs::path path = first.has_filename() ? first : first.parent_path();
  path.replace_extension(fmt::format(".state{}{}", state + 1, path.extension().string()));
  std::error_code absent;
  return !first.has_filename() || fs::is_directory(first, absent) ? path / "" : path;
}

void write_trexio(const fs::path& output, TrexioBackEnd back_end, const StatesInParts& states,
                  const std::optional<fs::path>& original, const System& system) {
  OpenDraft draft(output, back_end, original);
  if (!original) write_system(draft.file(), system);
  finish_with_states(draft, output, back_end, states);
}

void write_trexio(const fs::path& output, TrexioBackEnd back_end, const StatesInParts& states,
                  const NaturalInput& input) {
  OpenDraft draft(output, back_end);
  write_integrals(draft.file(), input.system.integrals);
  write_natural_orbitals(draft.file(), input, states);
  draft.add(later_basis_fields(input.basis));
  finish_with_states(draft, output, back_end, states);
}

void write_trexio_state(const fs::path& first, const StatesInParts& states, std::size_t state) {
  TrexioFields orbitals;
  bool is_wide = false;
  {
    const TrexioFile file(first);
    for (const FieldFamily& family : kOrbitalTraits) read_fields(file, family, orbitals);
    is_wide = needs_wide_list(file, states);
  }
  OpenDraft draft(trexio_state_path(first, state),
                  fs::is_directory(first) ? TrexioBackEnd::kText : TrexioBackEnd::kHdf5);
  for (const FieldFamily& family : kOrbitalTraits) write_fields(draft.file(), family, orbitals);
  draft.add_states(states, {state, state + 1}, is_wide);
  draft.add(fields_of(group_of(states, state)));
  draft.commit();
}

void write_trexio(const fs::path& first, TrexioBackEnd back_end, const StoredDensities& densities,
                  const std::optional<fs::path>& original, const System& system) {
  const std::optional<StateGroup> old =
      original ? state_group_to_keep(*original, densities.electrons) : std::nullopt;
  // The coefficients beside the matrices of one state must not be another's.
  const bool keeps_states = old && old->id == densities.state;
  const WaveFunction stored =
      old && !keeps_states ? stored_state(*original, *old, densities.state) : WaveFunction();

  OpenDraft draft(trexio_state_path(first, densities.state), back_end, original, !keeps_states);
  if (!original) write_system(draft.file(), system);
  StateGroup group = keeps_states || !stored.states.empty() ? *old : StateGroup();
  if (!stored.states.empty()) {
    draft.add_states(in_parts(stored), {0, 1}, needs_wide_list(draft.file(), in_parts(stored)));
    group.energy = stored.states[0].energy;
  } else if (!keeps_states) {
    write_electrons(draft.file(), densities.electrons);
  }
  group.id = densities.state;
  group.count = std::max(group.count, densities.states);
  if (!group.labels.empty()) group.labels.resize(group.count, "unnamed");
  group.file_names.clear();
  if (group.id == 0 && group.count == densities.states)
    group.file_names = linked_names(first, back_end, group.count);
  draft.add(fields_of(group));
  write_rdm_group(draft.file(), densities);
  draft.commit();
}

}  // namespace sigmaq
