#include "master/selection/growth.h"

#include <cmath>

#include "common/selection/key_table.h"
#include "common/support/first_touch.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// Where the candidates fill less than this share of the room, their neighbours follow.
constexpr double kLeastShareOfRoom = 0.5;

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

Choice add_best_candidates(const std::vector<IrrepSpace*>& irrep_spaces, std::size_t size,
                           bool completes_spin) {
  std::vector<const ScoredList*> offered;
  std::size_t room = size;
  for (const IrrepSpace* irrep_space : irrep_spaces) {
    offered.push_back(&irrep_space->candidates);
    room -= std::min(room, irrep_space->size());
  }
  Choice choice = choose_determinants(offered, room, completes_spin);
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) {
    irrep_spaces[t]->wave_function.determinants.append(choice.lists[t]);
    for (WaveFunction::State& state : irrep_spaces[t]->wave_function.states)
      resize_on_all_threads(state.coefficients, irrep_spaces[t]->size());
  }
  return choice;
}

std::vector<const ScoredList*> addresses_of(const std::vector<ScoredList>& lists) {
  std::vector<const ScoredList*> addresses;
  addresses.reserve(lists.size());
  for (const ScoredList& list : lists) addresses.push_back(&list);
  return addresses;
}

bool holds_all_states(const Choice& choice, const std::vector<IrrepSpace>& irrep_spaces) {
  return std::ranges::equal(choice.lists, irrep_spaces,
                            [](const DeterminantList& list, const IrrepSpace& space) {
                              return list.size() >= space.weights.size();
                            });
}

// A copy with one state, which lies on the `newest` determinants. Their coefficients differ, so that none
// cancel.
IrrepSpace edge_of(const IrrepSpace& irrep_space, std::size_t newest) {
  WaveFunction::State state{irrep_space.wave_function.states.front().energy,
                            std::vector<double>(irrep_space.size())};
  for (std::size_t d = irrep_space.size() - newest; d < irrep_space.size(); ++d)
    state.coefficients[d] = (1 + std::ldexp(double(scramble(d)), -64)) / std::sqrt(double(newest));
  return {.label = irrep_space.label,
          .weights = {1},
          .wave_function = {irrep_space.wave_function.determinants, {std::move(state)}},
          .states = {{}}};
}

}  // namespace

double size_for_pt2(const SelectionStep& before, const SelectionStep& last, double pt2) {
  constexpr double kLeastPower = 0.1;
  constexpr double kLeastFactor = 1.2;
  constexpr double kMargin = 0.95;
  const double power = std::log(largest_pt2(before) / largest_pt2(last)) /
                       std::log(double(last.determinants) / double(before.determinants));
  if (!(power > kLeastPower)) return HUGE_VAL;
  return double(last.determinants) *
         std::max(kLeastFactor, std::pow(largest_pt2(last) / (kMargin * pt2), 1 / power));
}

Choice grow(const std::vector<IrrepSpace*>& irrep_spaces, std::size_t size, bool completes_spin,
            const FindCandidates& find_candidates) {
  std::size_t before = 0;
  for (const IrrepSpace* irrep_space : irrep_spaces) before += irrep_space->size();
  Choice layer = add_best_candidates(irrep_spaces, size, completes_spin);
  std::size_t added = layer.size;
  const bool is_sparse = double(added) < kLeastShareOfRoom * (double(size) - double(before));
  while (is_sparse && layer.size != 0 && !layer.is_limited && before + added < size) {
    std::vector<IrrepSpace*> grown;
    std::vector<IrrepSpace> edges;
    for (std::size_t t = 0; t < irrep_spaces.size(); ++t) {
      irrep_spaces[t]->candidates = {layer.lists[t], {}};
      if (layer.lists[t].size() == 0) continue;
      grown.push_back(irrep_spaces[t]);
      edges.push_back(edge_of(*irrep_spaces[t], layer.lists[t].size()));
    }
    find_candidates(edges, double(size) / double(before + added));
    for (std::size_t t = 0; t < grown.size(); ++t) grown[t]->candidates = std::move(edges[t].candidates);
    layer = add_best_candidates(irrep_spaces, size, completes_spin);
    added += layer.size;
  }
  return {.lists = {}, .size = added, .is_limited = layer.is_limited || before + added == size};
}

bool shrink(std::vector<IrrepSpace>& irrep_spaces, std::size_t size, const SelectionProblem& problem) {
  std::vector<ScoredList> lists;
  lists.reserve(irrep_spaces.size());
  for (const IrrepSpace& irrep_space : irrep_spaces) lists.push_back(weighted_determinants(irrep_space));
  const std::vector<const ScoredList*> offered = addresses_of(lists);
  Choice choice = choose_determinants(offered, size, problem.is_restricted());
  // A state that is spread thinly loses all to a compact one. Each space then keeps its share instead.
  if (!holds_all_states(choice, irrep_spaces))
    for (std::size_t t = 0; t < lists.size(); ++t) {
      const double share = double(irrep_spaces[t].size()) / double(total_size(irrep_spaces));
      choice.lists[t] = choose_determinants(std::span(offered).subspan(t, 1),
                                            std::size_t(share * double(size)), problem.is_restricted())
                            .lists[0];
    }
  if (!holds_all_states(choice, irrep_spaces)) return false;
  std::vector<WaveFunction> kept;
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) {
    kept.push_back(
        moved_to(choice.lists[t], irrep_spaces[t].wave_function, irrep_spaces[t].label, problem.symmetry()));
    if (kept.back().states.empty()) return false;
  }
  for (std::size_t t = 0; t < irrep_spaces.size(); ++t) irrep_spaces[t].wave_function = std::move(kept[t]);
  return true;
}

std::size_t smallest_useful_size(const std::vector<IrrepSpace>& irrep_spaces, bool completes_spin) {
  constexpr double kMostOfAState = 0.7;
  std::size_t size = 0;
  for (const IrrepSpace& irrep_space : irrep_spaces)
    size += size_that_holds(weighted_determinants(irrep_space), kMostOfAState, completes_spin);
  return size;
}

double share_within(const std::vector<IrrepSpace>& irrep_spaces, std::size_t size) {
  if (size >= total_size(irrep_spaces)) return 1;
  std::vector<ScoredList> lists;
  double whole = 0;
  for (const IrrepSpace& irrep_space : irrep_spaces) {
    lists.push_back(weighted_determinants(irrep_space));
    whole += double(irrep_space.states_with_a_say().size());
  }
  return choose_determinants(addresses_of(lists), size, true).score / whole;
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
