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
// However few determinants are asked for.
constexpr std::size_t kRoomForAnyStart = 8000;

std::set<int> labels_of(const Problem& whole) {
  std::set<int> labels;
  for (const Problem::Block& block : whole.blocks) labels.insert(block.sector.label);
  return labels;
}

// Turns open shells over, as far as it takes and as far as there are any.
void turn_to(int alpha_electrons, MutableString alpha, MutableString beta) {
  const auto turn_over = [&](int p) {
    toggle(alpha, p);
    toggle(beta, p);
  };
  for (const int p : orbitals_of(alpha))
    if (!occupies(beta, p) && electrons_in(alpha) > alpha_electrons) turn_over(p);
  for (const int p : orbitals_of(beta))
    if (!occupies(alpha, p) && electrons_in(alpha) < alpha_electrons) turn_over(p);
}

// Ranked as given, and turned to the user's M_s.
ScoredList ranked_seeds(DeterminantList seeds, const Problem& whole, bool is_completed) {
  ScoredList ranked{std::move(seeds), {}};
  for (std::size_t d = 0; d < ranked.determinants.size(); ++d) {
    const MutableString alpha = ranked.determinants.alpha[d], beta = ranked.determinants.beta[d];
    turn_to(whole.given_alpha_electrons, alpha, beta);
    const double size = is_completed ? count_spin_partners(alpha, beta, whole.given_alpha_electrons) : 1;
    ranked.scores.push_back(float(size / double(d + 1)));
  }
  return ranked;
}

DeterminantList best_of(const ScoredList& list, std::size_t room, bool completes_spin) {
  return std::move(choose_determinants(std::array{&list}, room, completes_spin).lists[0]);
}

ScoredList part_in_label(const ScoredList& start, const Problem& whole, int label) {
  ScoredList part{{StringList(whole.shape.orbitals), StringList(whole.shape.orbitals)}, {}};
  const auto& [alpha, beta] = start.determinants;
  for (std::size_t d = 0; d < start.scores.size(); ++d) {
    if ((whole.symmetry.label_of(alpha[d]) ^ whole.symmetry.label_of(beta[d])) != label) continue;
    part.push_back(alpha[d], beta[d], start.scores[d]);
    const std::size_t last = part.scores.size() - 1;
    turn_to(whole.given_alpha_electrons, part.determinants.alpha[last], part.determinants.beta[last]);
  }
  return part;
}

std::vector<IrrepSpace> seed_spaces_of(const Problem& whole, std::size_t group, std::size_t most_determinants,
                                       const std::vector<StartingConfigurations>& starts) {
  const Integrals& integrals = whole.system.integrals;
  const std::size_t roots = whole.states.roots;
  const StringList reference = reference_strings(whole);
  const Seeds seeds =
      low_configurations(integrals, whole.symmetry, reference[kAlpha], reference[kBeta], 80 + 4 * roots);

  std::vector<IrrepSpace> irrep_spaces;
  double smallest = HUGE_VAL;
  for (const int label : labels_of(whole)) {
    DeterminantList chosen{StringList(whole.shape.orbitals), StringList(whole.shape.orbitals)};
    if (const DeterminantList& own = seeds.by_label[label]; own.size() != 0) {
      // Unrestricted orbitals need no spin partners, but other couplings of the open shells may lie lower.
      const bool is_completed = integrals.is_restricted() ||
                                count_spin_partners(own.alpha[0], own.beta[0], whole.given_alpha_electrons) <=
                                    kMostOptionalPartners;
      const ScoredList ranked = ranked_seeds(own, whole, is_completed);
      const double of_lowest = ranked.scores.front();
      smallest = std::min(smallest, of_lowest);
      const auto for_lowest = std::size_t(std::min({1.5 * of_lowest, double(most_determinants), 1e18}));
      chosen = best_of(ranked, std::max(500 + 24 * roots, for_lowest), is_completed);
      if (seeds.have_broken_bonds && chosen.size() != 0)
        chosen.append(best_of(ranked_seeds(active_space_of_seeds(own, whole.symmetry), whole, true),
                              kMostForBrokenBonds, true));
    }
    for (const StartingConfigurations& start : starts)
      if (start.group == group)
        chosen.append(best_of(part_in_label(start.scored, whole, label),
                              std::min(start.room, std::max(most_determinants, kRoomForAnyStart)), true));
    if (chosen.size() == 0) continue;
    IrrepSpace& space = irrep_spaces.emplace_back(
        IrrepSpace{.group = group, .label = label, .weights = std::vector(roots + kFirstGuards, 1.0)});
    space.wave_function.determinants = {StringList(whole.shape.orbitals), StringList(whole.shape.orbitals)};
    list_space(chosen, whole.symmetry).append_to(space.wave_function.determinants);
  }
  if (!irrep_spaces.empty()) return irrep_spaces;
  if (smallest == HUGE_VAL)
    throw InputError("no determinant of that irrep lies near the lowest: give some with {}", Setting{"dets"});
  throw InputError("{} {} is too small: the lowest configurations have {:.0f} spin partners or more",
                   Setting{"max_dets"}, most_determinants, smallest);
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

std::vector<IrrepSpace> seed_spaces(const SelectionProblem& problem, std::size_t most_determinants,
                                    const std::vector<StartingConfigurations>& starts) {
  std::vector<IrrepSpace> irrep_spaces;
  for (std::size_t group = 0; group < problem.groups.size(); ++group)
    for (IrrepSpace& space : seed_spaces_of(problem.groups[group], group, most_determinants, starts))
      irrep_spaces.push_back(std::move(space));
  return irrep_spaces;
}

std::vector<IrrepSpace> spaces_of_start(const SelectionProblem& problem, const WaveFunction& start) {
  Space space = list_space(start.determinants, problem.symmetry());
  if (problem.is_restricted())
    space = list_space(spin_partners(configurations_of(space), problem.groups.front().given_alpha_electrons),
                       problem.symmetry());
  const Guess guess(start, space);
  std::vector<IrrepSpace> irrep_spaces;
  for (std::size_t group = 0; group < problem.groups.size(); ++group)
    for (const int label : labels_of(problem.groups[group])) {
      if (space.sector_of({label, 0}).size() == 0) continue;
      WaveFunction part = moved_into(space, label, guess);
      const std::size_t followed = std::min(part.states.size(), problem.roots_of_a_group());
      irrep_spaces.push_back({.group = group,
                              .label = label,
                              .weights = std::vector(followed, 1.0),
                              .is_closed = true,
                              .wave_function = std::move(part)});
    }
  return irrep_spaces;
}

}  // namespace sigmaq
