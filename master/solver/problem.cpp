#include "master/solver/problem.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <numeric>
#include <set>

#include "common/chemistry/active_space.h"
#include "common/chemistry/spin.h"
#include "common/support/errors.h"
#include "common/support/resources.h"

namespace sigmaq {
namespace {

constexpr std::array<std::pair<std::string_view, int>, 5> kSpaces{
    {{"full", kFullCi}, {"cis", 1}, {"cisd", 2}, {"cisdt", 3}, {"cisdtq", 4}}};

constexpr Setting kMultiplicity{"multiplicity"};

double sum_of(const std::vector<double>& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0);
}

// The number of alpha electrons at M_s = S.
int alpha_electrons_for(int multiplicity, int electrons, int orbitals) {
  const int unpaired = multiplicity - 1;
  if ((electrons - unpaired) % 2 != 0)
    throw InputError("{} {} is impossible with {} electrons: it must be {}", kMultiplicity, multiplicity,
                     electrons, electrons % 2 == 0 ? "odd" : "even");
  const int most = std::min(electrons, 2 * orbitals - electrons);
  if (unpaired > most)
    throw InputError("{} {} is impossible: {} electrons in {} orbitals reach {}", kMultiplicity, multiplicity,
                     electrons, orbitals, most + 1);
  return (electrons + unpaired) / 2;
}

Excitations excitations_of(const std::vector<int>& order, std::array<int, 2> electrons, int level) {
  return {{std::vector(order.begin(), order.begin() + electrons[kAlpha]),
           std::vector(order.begin(), order.begin() + electrons[kBeta])},
          level};
}

void use_space(Problem& problem, Space space) {
  problem.shape = shape_of(space);
  problem.given_alpha_electrons = space.electrons(kAlpha);
  problem.given_determinants = problem.shape.size.determinants;
  problem.source = std::move(space);
}

void use_excitations(Problem& problem, int level) {
  const System& system = problem.system;
  const int orbitals = system.integrals.orbitals;
  const int electrons = system.electrons[kAlpha] + system.electrons[kBeta];
  const bool is_full = level >= std::min(electrons, 2 * orbitals - electrons);
  const std::vector<int> order = is_full ? orbitals_as_given(system) : orbitals_by_energy(system);
  std::array<int, 2> given = system.electrons;
  std::array<int, 2> solved = given;
  if (is_full && problem.states.multiplicity) {
    solved[kAlpha] = alpha_electrons_for(*problem.states.multiplicity, electrons, orbitals);
    solved[kBeta] = electrons - solved[kAlpha];
    if (std::abs(given[kAlpha] - given[kBeta]) >= *problem.states.multiplicity) given = solved;
  }
  const Excitations excitations = excitations_of(order, solved, level);
  problem.shape = {count_excitations(excitations, problem.symmetry), solved, orbitals, is_full};
  problem.given_alpha_electrons = given[kAlpha];
  problem.given_determinants =
      count_excitations(excitations_of(order, given, level), problem.symmetry).determinants;
  problem.source = excitations;
}

std::vector<double> partners_by_label(const DeterminantList& configurations, const Symmetry& symmetry,
                                      int alpha_electrons) {
  std::vector<double> counts(symmetry.label_count());
  for (std::size_t c = 0; c < configurations.size(); ++c)
    counts[symmetry.label_of(configurations.alpha[c]) ^ symmetry.label_of(configurations.beta[c])] +=
        count_spin_partners(configurations.alpha[c], configurations.beta[c], alpha_electrons);
  return counts;
}

// A state of pure spin needs all the spin partners of each of its determinants.
void complete_spin(Problem& problem, int multiplicity, std::size_t memory) {
  KernelShape& shape = problem.shape;
  const auto [alpha, beta] = shape.electrons;
  const int solved = alpha_electrons_for(multiplicity, alpha + beta, shape.orbitals);
  if (std::abs(alpha - beta) >= multiplicity)
    throw InputError("{} {} is impossible in this space, which has {} alpha and {} beta electrons",
                     kMultiplicity, multiplicity, alpha, beta);
  const auto* excitations = std::get_if<Excitations>(&problem.source);
  if (excitations != nullptr && solved == alpha && (shape.is_product || alpha == beta)) return;
  const double before = sum_of(problem.given_determinants);
  if (const double needed = before * 48 * words_for(shape.orbitals); needed > double(memory))
    throw TooLittleMemory("completing the spin of {:.3g} determinants needs {} of memory and {} are allowed",
                          before, format_bytes(needed), format_bytes(double(memory)));
  DeterminantList configurations = configurations_of(build_space(problem));
  const std::vector<double> completed = partners_by_label(configurations, problem.symmetry, alpha);
  for (std::size_t label = 0; label < completed.size(); ++label)
    problem.added_by_label[label] = completed[label] - problem.given_determinants[label];
  problem.given_determinants = completed;
  if (sum_of(completed) == before && solved == alpha) return;
  shape.size.determinants = partners_by_label(configurations, problem.symmetry, solved);
  if (sum_of(shape.size.determinants) == 0)
    throw InputError("the space holds no state of multiplicity {}", multiplicity);
  shape.electrons = {solved, alpha + beta - solved};
  shape.is_product = false;
  problem.source = Problem::Configurations{std::move(configurations)};
}

bool is_flip_closed(const Problem& problem) {
  if (const auto* space = std::get_if<Space>(&problem.source)) return space->is_flip_closed;
  return problem.shape.electrons[kAlpha] == problem.shape.electrons[kBeta];
}

void choose_blocks(Problem& problem) {
  // Many programs write ISYM=1 whatever the state, so it asks for nothing.
  const int isym = problem.is_listed ? kAllIrreps : problem.system.isym.value_or(kAllIrreps);
  const int irrep = problem.states.irrep.value_or(isym == 1 ? kAllIrreps : isym);
  problem.was_given_isym_1 = isym == 1 && !problem.states.irrep;
  std::vector<int> flips{0};
  if (is_flip_closed(problem) && problem.system.integrals.spins_are_alike())
    flips = problem.states.multiplicity ? std::vector{1} : std::vector{1, -1};
  for (int label = 0; label < problem.symmetry.label_count(); ++label) {
    const double size = problem.shape.size.determinants[label];
    if (size == 0 || (irrep != kAllIrreps && problem.irrep_of(label) != irrep)) continue;
    for (const int flip : flips) problem.blocks.push_back({{label, flip}, flip == 0 ? size : size / 2});
  }
  if (problem.blocks.empty())
    throw InputError("the space holds no determinant of irrep {}{}", irrep,
                     problem.symmetry.irrep_bits == 0 ? ": the orbitals have no symmetry labels" : "");
}

}  // namespace

int level_named(const std::string& name) {
  for (const auto& [known, level] : kSpaces)
    if (known == boost::to_lower_copy(name)) return level;
  throw InputError("{} is '{}', but must be full, cis, cisd, cisdt or cisdtq", Setting{"space"}, name);
}

std::string_view space_name(int excitation_level) {
  return std::ranges::find(kSpaces, excitation_level, &std::pair<std::string_view, int>::second)->first;
}

std::vector<int> Problem::labels_in_use() const {
  std::set<int> labels;
  for (const Block& block : blocks)
    for (int label = 0; label < symmetry.label_count(); ++label)
      if (irrep_of(label) == irrep_of(block.sector.label)) labels.insert(label);
  return {labels.begin(), labels.end()};
}

std::vector<int> Problem::labels_of_wave_function(const std::vector<int>& irreps) const {
  std::vector<int> labels = labels_in_use();
  if (!is_listed)
    std::erase_if(labels, [&](int label) { return std::ranges::count(irreps, irrep_of(label)) == 0; });
  return labels;
}

double Problem::most_in_wave_function() const {
  if (is_listed) return determinants();
  std::vector<double> by_irrep(1 << symmetry.irrep_bits);
  for (const int label : labels_in_use()) by_irrep[symmetry.irrep_of(label)] += given_determinants[label];
  std::ranges::sort(by_irrep, std::greater());
  by_irrep.resize(std::min(by_irrep.size(), states.roots));
  return sum_of(by_irrep);
}

double Problem::total(const std::vector<double>& by_label, const std::vector<int>& labels) {
  double sum = 0;
  for (const int label : labels) sum += by_label[label];
  return sum;
}

Hash fingerprint_of(const Problem& problem, const Hash& particulars) {
  const Integrals& integrals = problem.system.integrals;
  std::vector<Hash> two_body;
  for (const TwoBodyIntegrals* block : integrals.distinct_blocks())
    two_body.push_back(hash_of_values(block->entries(), block->permutations()));
  std::vector<Sector> sectors;
  sectors.reserve(problem.blocks.size());
  for (const Problem::Block& block : problem.blocks) sectors.push_back(block.sector);
  return hash_of_values(integrals.core, integrals.one_body[kAlpha], integrals.one_body[kBeta], two_body,
                        problem.symmetry.labels, problem.shape.electrons, problem.given_alpha_electrons,
                        problem.states.roots, problem.states.multiplicity, sectors, particulars);
}

double Problem::largest_block() const { return std::ranges::max(blocks, {}, &Block::size).size; }

Symmetry symmetry_for(const System& system, const StateChoice& states) {
  return find_symmetry(system.integrals, system.orbital_irreps, states.tolerance / 50);
}

Problem make_problem(System system, SpaceChoice space, const StateChoice& states, std::size_t memory) {
  Symmetry symmetry = symmetry_for(system, states);
  return make_problem(std::move(system), std::move(symmetry), std::move(space), states, memory);
}

Problem make_problem(System system, Symmetry symmetry, SpaceChoice space, const StateChoice& states,
                     std::size_t memory) {
  if (states.multiplicity && !system.integrals.is_restricted())
    throw InputError("{} needs restricted orbitals: these integrals differ between the spins", kMultiplicity);
  Problem problem;
  problem.system = std::move(system);
  problem.states = states;
  problem.is_listed = !std::holds_alternative<int>(space);
  problem.symmetry = std::move(symmetry);
  problem.added_by_label.resize(problem.symmetry.label_count());
  if (const auto* level = std::get_if<int>(&space)) use_excitations(problem, *level);
  if (const auto* list = std::get_if<std::reference_wrapper<const DeterminantList>>(&space))
    use_space(problem, list_space(*list, problem.symmetry));
  if (const auto* product = std::get_if<StringProduct>(&space))
    use_space(problem, product_space(product->alpha, product->beta, problem.symmetry));
  if (states.multiplicity) complete_spin(problem, *states.multiplicity, memory);
  choose_blocks(problem);
  return problem;
}

Space build_given_space(const Problem& problem) {
  const int alpha = problem.given_alpha_electrons;
  if (const auto* configurations = std::get_if<Problem::Configurations>(&problem.source))
    return list_space(spin_partners(configurations->list, alpha), problem.symmetry);
  const int beta = problem.shape.electrons[kAlpha] + problem.shape.electrons[kBeta] - alpha;
  return excitation_space(excitations_of(orbitals_as_given(problem.system), {alpha, beta}, kFullCi),
                          problem.symmetry);
}

Space build_space(const Problem& problem) {
  if (const auto* space = std::get_if<Space>(&problem.source)) return *space;
  if (const auto* excitations = std::get_if<Excitations>(&problem.source))
    return excitation_space(*excitations, problem.symmetry);
  return list_space(
      spin_partners(std::get<Problem::Configurations>(problem.source).list, problem.shape.electrons[kAlpha]),
      problem.symmetry);
}

}  // namespace sigmaq
