#include "common/formats/trexio_states.h"

#include <cmath>
#include <limits>

#include "common/formats/distinct_determinants.h"
#include "common/formats/fields.h"
#include "common/formats/trexio_fields.h"
#include "common/formats/trexio_input.h"
#include "common/formats/trexio_text_list.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr std::string_view kEnergyLabel = "E=";

std::optional<std::size_t> read_state_index(const TrexioFile& file, const std::string& field) {
  constexpr double kMostStates = 1e6;
  const std::vector<double> value = read_raw_numbers(file, field);
  if (value.empty()) return std::nullopt;
  if (!(value[0] >= 0 && value[0] <= kMostStates)) file.fail("it is out of range", field);
  return std::size_t(value[0]);
}

std::filesystem::path without_final_slash(const std::filesystem::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

bool is_named(const TrexioFile& file, const std::string& name) {
  return without_final_slash(name).filename() == without_final_slash(file.path()).filename();
}

double energy_of(const StateGroup& group, std::size_t state) {
  constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  if (state < group.labels.size() && group.labels[state].starts_with(kEnergyLabel))
    return real_in(group.labels[state].substr(kEnergyLabel.size())).value_or(kUnknown);
  return state == group.id ? group.energy.value_or(kUnknown) : kUnknown;
}

DeterminantList read_determinant_list(const TrexioFile& file, int orbitals) {
  const std::int64_t total = file.get(SIGMAQ_TREXIO(read_determinant_num_64));
  if (file.is_text()) {
    DeterminantList list = read_trexio_text_list(file.path(), orbitals);
    if (std::int64_t(list.size()) != total)
      throw InputError("{}: {} determinants are listed, but determinant.num is {}", file.name(), list.size(),
                       total);
    return list;
  }
  const std::size_t words = words_for(orbitals);
  DeterminantList list{StringList(orbitals), StringList(orbitals)};
  for (std::int64_t start = 0; start < total; start += kTrexioPiece) {
    std::int64_t count = std::min(kTrexioPiece, total - start);
    std::vector<Word> bits(2 * words * count);
    file.call(SIGMAQ_TREXIO(read_determinant_list), start, &count,
              reinterpret_cast<std::int64_t*>(bits.data()));
    for (std::size_t at = 0; at < bits.size(); at += 2 * words) {
      list.alpha.push_back({&bits[at], words});
      list.beta.push_back({&bits[at + words], words});
    }
  }
  return list;
}

class StateReader {
 public:
  StateReader(const TrexioFile& file, int orbitals)
      : file_(file), orbitals_(orbitals), group_(read_state_group(file)) {
    result_.determinants = read_determinant_list(file, orbitals);
    places_ = keep_distinct(result_.determinants);
  }

  WaveFunction read(std::vector<std::string>& notes) && {
    if (!take(file_, coefficient_field(0), energy_of(group_, group_.id))) return std::move(result_);
    // sigmaq 0.2.0 may have left its input's state.id in a file of several states.
    if (group_.id != 0 && read_raw_coefficients(file_, coefficient_field(1), places_.size()).empty()) {
      notes.push_back(fmt::format(
          "the file holds only state {} of its calculation, which counts as state 1 here", group_.id + 1));
      return std::move(result_);
    }
    // Some files of release 2.2 do not count their states.
    for (std::size_t state = 1; state != group_.count; ++state) {
      if (take(file_, coefficient_field(state), energy_of(group_, state))) continue;
      if (group_.count == 0) break;
      try {
        take_linked(state);
      } catch (const InputError& error) {  // The states so far are still of use.
        notes.push_back(fmt::format("state.num counts {} states, but state {} is not in the file: {}",
                                    group_.count, state + 1, error.what()));
        break;
      }
    }
    return std::move(result_);
  }

 private:
  // Returns false if the file lacks the field.
  bool take(const TrexioFile& file, const std::string& field, double energy) {
    const std::vector<double> listed = read_raw_coefficients(file, field, places_.size());
    if (listed.empty()) return false;
    check_finite(file, listed, "determinant.coefficient");
    // An expansion of configuration state functions lists a determinant once for each that contains it.
    std::vector<double> coefficients(result_.determinants.size());
    for (std::size_t i = 0; i < listed.size(); ++i) coefficients[places_[i]] += listed[i];
    result_.states.push_back({energy, std::move(coefficients)});
    return true;
  }

  // The names are as the writer saw them, so only their places relative to the first still hold. A file under
  // another name, such as a backup, must not take the states of the calculation that now has its old one.
  std::filesystem::path linked_path(std::size_t state) const {
    const std::vector<std::string>& names = group_.file_names;
    if (state >= names.size()) throw InputError("state.file_name names no file for it");
    if (!is_named(file_, names[0]))
      throw InputError("state.file_name calls this file {}, so its links may be stale", excerpt(names[0]));
    std::filesystem::path path =
        without_final_slash(file_.path()).parent_path() /
        std::filesystem::path(names[state]).lexically_relative(without_final_slash(names[0]).parent_path());
    std::error_code absent;
    if (!std::filesystem::exists(path, absent) || std::filesystem::equivalent(path, file_.path(), absent))
      throw InputError("its own file, {}, is missing", excerpt(names[state]));
    return path;
  }

  static std::vector<double> orbitals_in(const TrexioFile& file) {
    TrexioFields fields;
    read_fields(file, kCoefficientFields, fields);
    return fields.reals["mo_coefficient"];
  }

  void take_linked(std::size_t state) {
    const TrexioFile linked = open_trexio(linked_path(state));
    const StateGroup group = read_state_group(linked);
    if (group.id != state) throw InputError("{} holds state {}", linked.name(), group.id + 1);
    if (linked.has(SIGMAQ_TREXIO(has_determinant_list))) {
      const bool has_same_width = linked.get(SIGMAQ_TREXIO(read_mo_num)) == orbitals_;
      DeterminantList list = has_same_width ? read_determinant_list(linked, orbitals_) : DeterminantList();
      if (!has_same_width || keep_distinct(list) != places_ || list != result_.determinants)
        throw InputError("{} has other determinants", linked.name());
    }
    if (linked.has(SIGMAQ_TREXIO(has_mo_coefficient)) && orbitals_in(linked) != orbitals_in(file_))
      throw InputError("{} has other orbitals", linked.name());
    require_field(linked, take(linked, coefficient_field(0), energy_of(group, state)),
                  "determinant.coefficient");
  }

  const TrexioFile& file_;
  int orbitals_;
  StateGroup group_;
  std::vector<std::size_t> places_;  // of the listed determinants among the distinct ones
  WaveFunction result_;
};

}  // namespace

std::string StateGroup::label_for(double energy) { return fmt::format("{}{}", kEnergyLabel, energy); }

bool StateGroup::is_from_sigmaq() const { return !labels.empty() && labels[0].starts_with(kEnergyLabel); }

StateGroup read_state_group(const TrexioFile& file) {
  const std::vector<double> energy = read_raw_numbers(file, "state_energy");
  StateGroup group{.count = read_state_index(file, "state_num").value_or(0),
                   .id = read_state_index(file, "state_id").value_or(0),
                   .energy = energy.empty() ? std::nullopt : std::optional(energy[0]),
                   .labels = read_raw_names(file, "state_label"),
                   .file_names = read_raw_names(file, "state_file_name")};
  // Through release 2.3, Fortran programs store an id that counts from 1.
  if (group.id != 0 && group.id <= group.file_names.size() && is_named(file, group.file_names[group.id - 1]))
    --group.id;
  return group;
}

std::vector<RawField> fields_of(const StateGroup& group) {
  std::vector<RawField> fields{{"state_num", std::int64_t(group.count)},
                               {"state_id", std::int64_t(group.id)}};
  if (group.energy && std::isfinite(*group.energy)) fields.push_back({"state_energy", *group.energy});
  if (!group.labels.empty()) {
    fields.push_back({"state_label", group.labels});
    fields.push_back({"state_current_label", group.labels.at(group.id)});
  }
  if (!group.file_names.empty()) fields.push_back({"state_file_name", group.file_names});
  return fields;
}

WaveFunction read_trexio_states(const TrexioFile& file, int orbitals, std::vector<std::string>& notes) {
  if (file.has(SIGMAQ_TREXIO(has_determinant_list))) return StateReader(file, orbitals).read(notes);
  require_field(file, !file.has(SIGMAQ_TREXIO(has_determinant_coefficient)),
                "determinant.list for its coefficients");
  return {};
}

}  // namespace sigmaq
