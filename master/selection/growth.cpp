#include "master/selection/growth.h"

#include <cmath>

#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// Larger steps cost less, but choose from a poorer wave function.
constexpr double kGrowth = 2.5;

WaveFunction moved_to(const DeterminantList& list, const WaveFunction& states, int label,
                      const Symmetry& symmetry) {
  const Space space = list_space(list, symmetry);
  return moved_into(space, label, Guess(states, space));
}

double largest_pt2(const SelectionStep& step) {
  double largest = 0;
  for (const SelectionStep::State& state : step.states)
    largest = std::max(largest, std::abs(state.pt2.value));
  return largest;
}

}  // namespace

std::size_t next_size(std::size_t size, std::size_t limit) {
  const double steps_left = std::round(std::log(double(limit) / double(size)) / std::log(kGrowth));
  if (!(steps_left > 1)) return limit;
  return std::size_t(std::ceil(double(size) * std::pow(double(limit) / double(size), 1 / steps_left)));
}

std::array<std::size_t, 3> extrapolation_sizes(std::size_t limit) {
  const auto below = [&](int steps) { return std::size_t(double(limit) / std::pow(kGrowth, steps)); };
  return {below(3), below(2), below(1)};
}

double size_for_pt2(std::span<const SelectionStep> steps, double pt2) {
  if (steps.size() < 2) return HUGE_VAL;
  const SelectionStep &before = steps[steps.size() - 2], &last = steps.back();
  const double power = std::log(largest_pt2(before) / largest_pt2(last)) /
                       std::log(double(last.determinants) / double(before.determinants));
  if (!(power > 0.1)) return HUGE_VAL;
  return double(last.determinants) * std::max(1.2, std::pow(largest_pt2(last) / (0.95 * pt2), 1 / power));
}

Choice grow(std::span<IrrepSpace* const> irrep_spaces, std::size_t size, bool completes_spin) {
  std::vector<const ScoredList*> offered;
  for (const IrrepSpace* irrep_space : irrep_spaces)
    offered.push_back(&irrep_space->candidates), size -= std::min(size, irrep_space->size());
  Choice choice = choose_determinants(offered, size, completes_spin);
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) {
    irrep_spaces[t]->wave_function.determinants.append(choice.lists[t]);
    for (WaveFunction::State& state : irrep_spaces[t]->wave_function.states)
      state.coefficients.resize(irrep_spaces[t]->size());
  }
  choice.lists.clear();
  return choice;
}

bool shrink(std::vector<IrrepSpace>& irrep_spaces, std::size_t size, const Symmetry& symmetry,
            bool completes_spin) {
  std::vector<ScoredList> lists(irrep_spaces.size());
  std::vector<const ScoredList*> offered;
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) {
    const auto& [determinants, states, origin] = irrep_spaces[t].wave_function;
    lists[t] = {determinants, std::vector<float>(determinants.size())};
    for (std::size_t k = 0; k < std::min(states.size(), irrep_spaces[t].weights.size()); ++k)
      for (std::size_t d = 0; d < determinants.size() && irrep_spaces[t].weights[k] > 0; ++d)
        lists[t].scores[d] += float(states[k].coefficients[d] * states[k].coefficients[d]);
    offered.push_back(&lists[t]);
  }
  const Choice choice = choose_determinants(offered, size, completes_spin);
  std::vector<WaveFunction> kept;
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) {
    if (choice.lists[t].size() < irrep_spaces[t].weights.size()) return false;
    kept.push_back(moved_to(choice.lists[t], irrep_spaces[t].wave_function, irrep_spaces[t].label, symmetry));
    if (kept.back().states.empty()) return false;
  }
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) irrep_spaces[t].wave_function = std::move(kept[t]);
  return true;
}

std::size_t join(IrrepSpace& irrep_space, const WaveFunction& other, const Symmetry& symmetry) {
  DeterminantList both = other.determinants;
  both.append(irrep_space.wave_function.determinants);
  WaveFunction own = moved_to(both, irrep_space.wave_function, irrep_space.label, symmetry);
  std::size_t replaced = 0;
  for (WaveFunction::State& given : moved_to(both, other, irrep_space.label, symmetry).states) {
    const double norm = dot(given.coefficients, given.coefficients);
    const auto alike = std::ranges::find_if(own.states, [&](const WaveFunction::State& state) {
      return std::pow(dot(state.coefficients, given.coefficients), 2) >
             0.5 * norm * dot(state.coefficients, state.coefficients);
    });
    replaced += alike == own.states.end() ? 0 : 1;
    (alike == own.states.end() ? own.states.emplace_back() : *alike) = std::move(given);
  }
  irrep_space.wave_function = std::move(own);
  return replaced;
}

}  // namespace sigmaq
