#include "master/selection/first_spaces.h"

#include <set>

#include "common/chemistry/active_space.h"
#include "common/chemistry/spin.h"
#include "common/selection/seeds.h"
#include "common/support/errors.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

constexpr std::size_t kFirstGuards = 2;
constexpr double kMostOptionalPartners = 70;
constexpr std::size_t kMostForBrokenBonds = 2500;

std::set<int> labels_of(const Problem& whole) {
  std::set<int> labels;
  for (const Problem::Block& block : whole.blocks) labels.insert(block.sector.label);
  return labels;
}

// Ranked as given, and turned to the user's M_s.
ScoredList ranked_seeds(DeterminantList seeds, const Problem& whole, bool is_completed) {
  ScoredList ranked{std::move(seeds), {}};
  for (std::size_t d = 0; d < ranked.determinants.size(); ++d) {
    const MutableString alpha = ranked.determinants.alpha[d], beta = ranked.determinants.beta[d];
    for (const int p : orbitals_of(alpha))
      if (!occupies(beta, p) && electrons_in(alpha) > whole.given_alpha_electrons)
        toggle(alpha, p), toggle(beta, p);
    for (const int p : orbitals_of(beta))
      if (!occupies(alpha, p) && electrons_in(alpha) < whole.given_alpha_electrons)
        toggle(alpha, p), toggle(beta, p);
    const double size = is_completed ? count_spin_partners(alpha, beta, whole.given_alpha_electrons) : 1;
    ranked.scores.push_back(float(size / double(d + 1)));
  }
  return ranked;
}

void add_active_space(DeterminantList& chosen, const DeterminantList& seeds, const Problem& whole) {
  const ScoredList active = ranked_seeds(active_space_of_seeds(seeds, whole.symmetry), whole, true);
  chosen.append(choose_determinants(std::array{&active}, kMostForBrokenBonds, true).lists[0]);
  const Space each_once = list_space(chosen, whole.symmetry);
  chosen = {StringList(whole.shape.orbitals), StringList(whole.shape.orbitals)};
  each_once.append_to(chosen);
}

}  // namespace

// At M_s = S, every configuration has open shells enough for that spin.
StringList reference_strings(const Problem& whole) {
  StringList reference(whole.shape.orbitals, 2);
  const std::vector<int> order = orbitals_by_energy(whole.system);
  for (const Spin spin : {kAlpha, kBeta})
    for (int i = 0; i < whole.shape.electrons[spin]; ++i) toggle(reference[spin], order[i]);
  return reference;
}

std::vector<IrrepSpace> seed_spaces(const Problem& whole, std::size_t most_determinants) {
  const Integrals& integrals = whole.system.integrals;
  const std::size_t roots = whole.states.roots;
  const StringList reference = reference_strings(whole);
  const Seeds seeds =
      low_configurations(integrals, whole.symmetry, reference[kAlpha], reference[kBeta], 80 + 4 * roots);

  std::vector<IrrepSpace> irrep_spaces;
  double smallest = HUGE_VAL;
  for (const int label : labels_of(whole)) {
    const DeterminantList& own = seeds.by_label[label];
    if (own.size() == 0) continue;
    // Unrestricted orbitals need no spin partners, but other couplings of the open shells may lie lower.
    const bool is_completed =
        integrals.is_restricted() ||
        count_spin_partners(own.alpha[0], own.beta[0], whole.given_alpha_electrons) <= kMostOptionalPartners;
    const ScoredList ranked = ranked_seeds(own, whole, is_completed);
    const double of_lowest = ranked.scores.front();
    smallest = std::min(smallest, of_lowest);
    const std::size_t room =
        std::max(500 + 24 * roots, std::size_t(std::min({1.5 * of_lowest, double(most_determinants), 1e18})));
    Choice choice = choose_determinants(std::array{&ranked}, room, is_completed);
    if (choice.size == 0) continue;
    DeterminantList& chosen = choice.lists[0];
    if (seeds.have_broken_bonds) add_active_space(chosen, own, whole);
    irrep_spaces.push_back({label, std::vector(roots + kFirstGuards, 1.0), false, {std::move(chosen), {}}});
  }
  if (smallest == HUGE_VAL)
    throw InputError("no determinant of that irrep lies near the lowest: give some with {}", Setting{"dets"});
  if (irrep_spaces.empty())
    throw InputError("{} {} is too small: the lowest configurations have {:.0f} spin partners or more",
                     Setting{"max_dets"}, most_determinants, smallest);
  return irrep_spaces;
}

std::vector<IrrepSpace> spaces_of_start(const Problem& whole, const WaveFunction& start) {
  Space space = list_space(start.determinants, whole.symmetry);
  if (whole.system.integrals.is_restricted())
    space = list_space(spin_partners(configurations_of(space), whole.given_alpha_electrons), whole.symmetry);
  const Guess guess(start, space);
  std::vector<IrrepSpace> irrep_spaces;
  for (const int label : labels_of(whole)) {
    if (space.sector_of({label, 0}).size() == 0) continue;
    WaveFunction part = moved_into(space, label, guess);
    irrep_spaces.push_back(
        {label, std::vector(std::min(part.states.size(), whole.states.roots), 1.0), true, std::move(part)});
  }
  return irrep_spaces;
}

}  // namespace sigmaq
