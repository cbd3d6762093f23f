#include "common/formats/fcidump.h"

#include <algorithm>
#include <cmath>

#include "common/formats/missing_integrals.h"
#include "common/formats/permutation_symmetry.h"
#include "common/formats/point_group.h"
#include "common/formats/spin_layout.h"
#include "common/formats/spin_orbitals.h"

namespace sigmaq {
namespace {

std::int64_t required_integer(const Namelist& header, const std::string& key) {
  const auto value = header.integer(key);
  if (!value) throw InputError("{}: the header has no {}", header.place_of(key), key);
  return *value;
}

void check_orbital_count(const Namelist& header, std::int64_t norb, int most) {
  if (norb < 1 || norb > most)
    throw InputError("{}: NORB={}, but there must be from 1 to {} orbitals", header.place_of("NORB"),
                     required_integer(header, "NORB"), kMostOrbitals);
}

std::array<int, 2> electrons_by_spin(const Namelist& header, int orbitals) {
  const std::int64_t nelec = required_integer(header, "NELEC");
  std::int64_t ms2 = header.integer("MS2").value_or(0);
  if (nelec < 0 || nelec > 2 * orbitals)
    throw InputError("{}: NELEC={}, but {} orbitals hold from 0 to {} electrons", header.place_of("NELEC"),
                     nelec, orbitals, 2 * orbitals);
  if (ms2 == 0) ms2 = nelec % 2;
  if ((nelec + ms2) % 2 != 0 || std::abs(ms2) > std::min(nelec, 2 * orbitals - nelec))
    throw InputError("{}: MS2={} is impossible for NELEC={} electrons in {} orbitals", header.place_of("MS2"),
                     ms2, nelec, orbitals);
  return {int(nelec + ms2) / 2, int(nelec - ms2) / 2};
}

void read_listing_keys(const Namelist& header, ListedIntegrals& listed) {
  if (header.is_on("IGENERAL")) listed.listing = Listing::kComplete;
  listed.one_body_is_complete = header.is_on("ITGENERAL");
  if (const auto fold = header.integer("PERMSYM")) {
    if (*fold != 4 && *fold != 8) throw InputError("{}: PERMSYM is 4 or 8", header.place_of("PERMSYM"));
    listed.listing = *fold == 4 ? Listing::kFourFold : Listing::kEightFold;
  }
  // Orbitals of negative Lz or of a crystal momentum. -20 stands for "none" in SYMLZ.
  const auto has = [&](const std::string& key, auto test) {
    return std::ranges::any_of(header.integers(key), test);
  };
  listed.orbitals_may_be_complex |= has("SYMLZ", [](std::int64_t lz) { return lz < 0 && lz > -20; }) ||
                                    has("KSYM", [](std::int64_t k) { return k != 0; }) ||
                                    has("NPROP", [](std::int64_t points) { return points > 2; });
}

double core_energy(const FcidumpBody& body, std::vector<std::string>& notes) {
  if (body.constants.empty()) notes.emplace_back("the file gives no core energy, so it is 0");
  const FcidumpBody::Constant* core = nullptr;
  for (const FcidumpBody::Constant& constant : body.constants) {
    if (constant.value == 0) continue;  // it closes a block
    if (core != nullptr && differ_beyond_noise(core->value, constant.value))
      throw InputError("{}:{}: a second core energy, {}; line {} gave {}", body.listed.file, constant.line,
                       constant.value, core->line, core->value);
    core = &constant;
  }
  return core == nullptr ? 0 : core->value;
}

// One number for each spatial orbital, or none if the two spins disagree.
std::vector<std::int64_t> spatial_orbsym(std::vector<std::int64_t> orbsym, SpinLayout layout, std::size_t n) {
  if (layout != SpinLayout::kInterleaved || orbsym.size() < 2 * n) {
    // Fortran writes the whole array, of which only the start is set.
    while (orbsym.size() > n && orbsym.back() == 0) orbsym.pop_back();
    return orbsym;
  }
  std::vector<std::int64_t> spatial;
  for (std::size_t p = 0; p < n; ++p) {
    if (orbsym[2 * p] != orbsym[2 * p + 1]) return {};
    spatial.push_back(orbsym[2 * p]);
  }
  return spatial;
}

// OpenMolcas counts ISYM from 0, though it counts ORBSYM from 1. Only its fixed columns tell it from Molpro.
bool is_from_openmolcas(const Namelist& header) {
  const std::vector<std::string>& text = header.text();
  return text.size() == 4 && text[0].starts_with("  &FCI NORB=") && text[0].find(",NELEC=") == 15 &&
         text[0].find(",MS2=") == 25 && text[1].starts_with("  ORBSYM= ") && text[2].starts_with("  ISYM=") &&
         text[2].find(',') == std::string::npos && text[3].starts_with(" &END");
}

std::int64_t requested_irrep(const Namelist& header, std::vector<std::string>& notes) {
  const std::int64_t isym = header.integer("ISYM").value_or(0);
  if (isym < 1 || isym > 7 || !is_from_openmolcas(header)) return isym;
  notes.push_back(fmt::format("OpenMolcas wrote this header, so ISYM={} means irrep {}", isym, isym + 1));
  return isym + 1;
}

// Sets the labels and ISYM, and returns words for Input::format.
std::string read_point_group(const Namelist& header, SpinLayout layout, ListedIntegrals& listed,
                             Input& input) {
  const std::vector<std::int64_t> orbsym = header.integers("ORBSYM");
  const std::vector<std::int64_t> spatial = spatial_orbsym(orbsym, layout, listed.orbitals);
  const std::int64_t isym = requested_irrep(header, input.notes);
  std::optional<IrrepLabels> group;
  if (std::ssize(spatial) == listed.orbitals) {
    // Without the labels a solve is merely slower, unless the file asks for one irrep.
    group = impose_point_group(readings_of_numbers(spatial), isym > 1 ? 1e-5 : kIntegralNoise, listed);
    if (!group) input.notes.emplace_back("ORBSYM is ignored: it is no point group that the integrals obey");
  } else if (spatial.empty() && !orbsym.empty()) {
    input.notes.emplace_back("ORBSYM is ignored: alpha and beta orbitals of one number differ in irrep");
  } else if (!orbsym.empty()) {
    input.notes.push_back(
        fmt::format("ORBSYM is ignored: it has {} labels for {} orbitals", orbsym.size(), listed.orbitals));
  }
  System& system = input.system;
  system.orbital_irreps = group ? group->labels : std::vector<int>(listed.orbitals);
  const bool has_irreps = std::ranges::any_of(system.orbital_irreps, [](int label) { return label != 0; });
  if (has_irreps && (isym < 0 || isym > 8))
    throw InputError("{}: ISYM={}, but irreps run from 1 to 8, and 0 means all", header.place_of("ISYM"),
                     isym);
  if (isym == 1 || (isym > 1 && has_irreps)) system.isym = int(isym);
  if (isym > 1 && !has_irreps)
    input.notes.push_back(fmt::format("ISYM={} is ignored: the orbitals have no symmetry labels", isym));
  if (isym > 1 && has_irreps && group->convention == "from 0")
    input.notes.push_back(
        fmt::format("ORBSYM counts from 0, so ISYM={} is read as its irrep {}", isym, isym - 1));
  return has_irreps ? "ORBSYM " + group->convention : "no point group";
}

void settle_spin_orbitals(const Namelist& header, const ListedIntegrals& listed, Input& input) {
  if (listed.is_unrestricted) return;
  if (!(header.has("SPINORB") ? header.is_on("SPINORB") : shows_spin_orbitals(listed, input.system))) return;
  if (std::ranges::min(input.system.electrons) > 0)
    throw InputError(
        "{}: these are general spin orbitals: set MS2 equal to NELEC to put one electron in each{}",
        listed.file,
        header.has("SPINORB") ? ""
                              : " (two of them differ only in spin; if they are spatial, add SPINORB=0)");
  treat_as_spin_orbitals(input);
}

}  // namespace

Input read_fcidump(ByteStream& stream, std::size_t memory) {
  LineReader lines(stream);
  const Namelist header(lines);
  if (header.is_on("TREL"))
    throw InputError("{}: TREL marks complex relativistic integrals, and only real ones are supported",
                     header.place_of("TREL"));
  const std::int64_t norb = required_integer(header, "NORB");
  check_orbital_count(header, norb, header.is_on("UHF") ? 2 * kMostOrbitals : kMostOrbitals);
  electrons_by_spin(header, int(norb));  // refuses before a long body is read

  FcidumpBody body = read_fcidump_body(lines, int(norb), memory);
  const bool ends_with_constant = body.ends_with_constant();
  const SpinLayout layout = resolve_spin_layout(header, body);
  ListedIntegrals& listed = body.listed;
  check_orbital_count(header, listed.orbitals, kMostOrbitals);
  refuse_missing_integrals(listed, ends_with_constant, lines.number());
  if (layout == SpinLayout::kBlocks && body.constants.empty())
    throw lines.error("the file is truncated: no core energy follows the five blocks");

  Input input;
  System& system = input.system;
  system.electrons = electrons_by_spin(header, listed.orbitals);
  if (header.integer("MS2").value_or(0) != system.electrons[kAlpha] - system.electrons[kBeta])
    input.notes.emplace_back("NELEC is odd, so MS2 is taken as 1");
  listed.core = core_energy(body, input.notes);
  read_listing_keys(header, listed);
  const std::string point_group = read_point_group(header, layout, listed, input);
  system.integrals = assemble_integrals(listed, input.notes);
  settle_spin_orbitals(header, listed, input);
  input.format =
      fmt::format("FCIDUMP, {}{}{}, {}", listed.is_unrestricted ? describe(layout) : "",
                  listed.is_unrestricted ? ", " : "", describe_permutations(system.integrals), point_group);
  return input;
}

}  // namespace sigmaq
