#include "master/selection/selection_problem.h"

#include <map>
#include <set>

#include "common/algebra/small_matrices.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

std::vector<StateChoice> combinations_of(const StateChoice& states, const SelectionGoal& goal) {
  const auto each_of = [](const std::vector<int>& several, std::optional<int> one) {
    const std::set<std::optional<int>> in_order(several.begin(), several.end());
    return in_order.empty() ? std::set{one} : in_order;
  };
  std::vector<StateChoice> combinations;
  for (const std::optional<int> multiplicity : each_of(goal.multiplicities, states.multiplicity))
    for (const std::optional<int> irrep : each_of(goal.irreps, states.irrep))
      combinations.push_back({states.roots, multiplicity, irrep, states.tolerance});
  return combinations;
}

void keep_irreps_of(const DeterminantList& start, Problem& whole) {
  std::set<int> irreps;
  for (std::size_t d = 0; d < start.size(); ++d)
    irreps.insert(
        whole.irrep_of(whole.symmetry.label_of(start.alpha[d]) ^ whole.symmetry.label_of(start.beta[d])));
  std::erase_if(whole.blocks, [&](const Problem::Block& block) {
    return !irreps.contains(whole.irrep_of(block.sector.label));
  });
  if (whole.blocks.empty())
    throw InputError("the irreps of the starting determinants hold no state of multiplicity {}",
                     whole.states.multiplicity.value_or(0));
}

// What becomes of each label that a state can have. Every orbital is made of given ones whose labels become
// its own.
std::map<int, int> labels_in_subgroup(const std::vector<int>& given, const SelectionOrbitals& orbitals) {
  const Matrix sizes = as_columns(orbitals.rotation).cwiseAbs();
  std::map<int, int> images{{0, 0}};
  for (Eigen::Index p = 0; p < sizes.rows(); ++p) {
    Eigen::Index nearest = 0;
    sizes.row(p).maxCoeff(&nearest);
    for (const auto& [label, image] : std::map(images))
      images.emplace(label ^ given[p], image ^ orbitals.labels[nearest]);
  }
  return images;
}

// Made anew from the system, symmetry and states of `whole`.
Problem part_in_labels(const Problem& whole, const std::set<int>& labels) {
  StateChoice states = whole.states;
  states.irrep = kAllIrreps;
  Problem part = make_problem(whole.system, whole.symmetry, kFullCi, states, SIZE_MAX);
  std::erase_if(part.blocks,
                [&](const Problem::Block& block) { return !labels.contains(block.sector.label); });
  return part;
}

}  // namespace

bool SelectionProblem::leaves_out_irreps() const {
  return std::ranges::any_of(groups, [](const Problem& group) {
    const std::vector<double>& by_label = group.shape.size.determinants;
    const std::vector<int> used = group.labels_in_use();
    for (int label = 0; label < std::ssize(by_label); ++label)
      if (by_label[label] > 0 && std::ranges::count(used, label) == 0) return true;
    return false;
  });
}

SelectionProblem SelectionProblem::in_orbitals(const SelectionOrbitals& orbitals) const {
  if (orbitals.rotation.empty()) return *this;
  System rotated = rotate(system(), orbitals.rotation);
  Symmetry labelled = symmetry();
  labelled.labels = orbitals.labels;
  SelectionProblem turned{groups};
  if (!orbitals.keeps_symmetry) {
    std::ranges::fill(rotated.orbital_irreps, 0);
    rotated.isym.reset();
    labelled.irrep_bits = 0;
    labelled.bits = std::bit_width(unsigned(std::ranges::max(orbitals.labels)));
  }
  const std::map<int, int> images = labels_in_subgroup(symmetry().labels, orbitals);
  for (Problem& group : turned.groups) {
    group.system = rotated;
    group.symmetry = labelled;
    if (orbitals.keeps_symmetry) continue;
    std::set<int> wanted;
    for (const Problem::Block& block : group.blocks) wanted.insert(images.at(block.sector.label));
    group = part_in_labels(group, wanted);
  }
  return turned;
}

SelectionProblem SelectionProblem::with_multiplicity(int multiplicity) const {
  SelectionProblem narrowed{groups};
  for (Problem& group : narrowed.groups) {
    const std::vector<int> labels = group.labels_in_use();
    group.states.multiplicity = multiplicity;
    group = part_in_labels(group, {labels.begin(), labels.end()});
  }
  return narrowed;
}

SelectionProblem make_selection_problem(const System& system, const StateChoice& states,
                                        const SelectionGoal& goal, const SelectOptions& options,
                                        std::size_t memory) {
  const DeterminantList& start = options.start.determinants;
  const bool start_decides = start.size() != 0 && (options.start_chooses_states || options.follows_start);
  System shared = system;
  if (start_decides) {
    shared.electrons = {electrons_in(start.alpha[0]), electrons_in(start.beta[0])};
    shared.isym.reset();
  }
  const Symmetry symmetry = symmetry_for(shared, states);
  SelectionProblem problem;
  for (const StateChoice& choice : combinations_of(states, goal)) {
    Problem& whole = problem.groups.emplace_back(make_problem(shared, symmetry, kFullCi, choice, memory));
    const int lowered = shared.electrons[kAlpha] - whole.given_alpha_electrons;
    if (start_decides && lowered != 0)
      throw InputError(
          "{} {} is impossible with the M_s of the starting determinants, which have {} alpha and {} beta "
          "electrons: start from a lower M_s",
          Setting{"multiplicity"}, choice.multiplicity.value_or(0), shared.electrons[kAlpha],
          shared.electrons[kBeta]);
    if (start_decides && !choice.irrep) keep_irreps_of(start, whole);
    // The lowest multiplicity comes first, and its M_s serves all.
    shared.electrons = {shared.electrons[kAlpha] - lowered, shared.electrons[kBeta] + lowered};
  }
  return problem;
}

}  // namespace sigmaq
