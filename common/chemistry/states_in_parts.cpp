#include "common/chemistry/states_in_parts.h"

namespace sigmaq {
namespace {

template <class T>
std::vector<T> slice_of(const std::vector<T>& all, Interval items, std::size_t width = 1) {
  return {all.data() + items.first * width, all.data() + items.last * width};
}

}  // namespace

StatesInParts in_parts(const WaveFunction& wave_function) {
  const DeterminantList& list = wave_function.determinants;
  StatesInParts parts{
      .orbitals = list.alpha.orbitals(), .determinants = list.size(), .origin = wave_function.origin};
  if (list.size() != 0) parts.electrons = {electrons_in(list.alpha[0]), electrons_in(list.beta[0])};
  for (const WaveFunction::State& state : wave_function.states) parts.energies.push_back(state.energy);
  parts.read = [&list, &all = wave_function.states](Interval states, const StatesInParts::Visit& visit) {
    for (std::size_t first = 0; first < list.size(); first += kDeterminantsInAPart) {
      const Interval own{first, std::min(list.size(), first + kDeterminantsInAPart)};
      const auto some_of = [&](const StringList& strings) {
        return StringList(strings.orbitals(), slice_of(strings.bits(), own, strings.words()));
      };
      WaveFunction part{{some_of(list.alpha), some_of(list.beta)}, {}};
      for (std::size_t k = states.first; k < states.last; ++k)
        part.states.push_back({all[k].energy, slice_of(all[k].coefficients, own)});
      visit(std::move(part));
    }
  };
  return parts;
}

}  // namespace sigmaq
