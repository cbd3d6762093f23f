#include "master/solver/state_vectors.h"

#include <cmath>
#include <map>
#include <numeric>

#include "common/chemistry/folding.h"
#include "common/chemistry/spin.h"
#include "common/support/first_touch.h"

namespace sigmaq {
namespace {

constexpr std::size_t kDeterminantsForAThread = 1 << 14;
constexpr std::uint8_t kNoLabel = 1 << kMostLabelBits;

bool is_mirrored(const Space& part, Determinant at) { return part.sector.flip != 0 && at.beta > at.alpha; }

Determinant located(const Space& space, String alpha, String beta) {
  return {space.strings[kAlpha]->find(alpha), space.strings[kBeta]->find(beta)};
}

}  // namespace

double dot(std::span<const double> x, std::span<const double> y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

Guess::Guess(const WaveFunction& wave_function, const Space& space)
    : wave_function_(wave_function), labels_(wave_function.determinants.size()) {
  const DeterminantList& list = wave_function.determinants;
  has_same_spin_ = list.size() == 0 || electrons_in(list.alpha[0]) == space.electrons(kAlpha);
  determinants_.resize(has_same_spin_ ? list.size() : 0);
  parallel_runs(list.size(), kDeterminantsForAThread, [&](std::size_t first, std::size_t last) {
    for (std::size_t d = first; d < last; ++d) {
      if (!has_same_spin_) {
        labels_[d] = space.symmetry.label_of(list.alpha[d]) ^ space.symmetry.label_of(list.beta[d]);
        continue;
      }
      const auto [alpha, beta] = determinants_[d] = located(space, list.alpha[d], list.beta[d]);
      labels_[d] = alpha == kNoString || beta == kNoString
                       ? kNoLabel
                       : space.strings[kAlpha]->label(alpha) ^ space.strings[kBeta]->label(beta);
    }
  });
}

bool Guess::reaches(const Space& part) const {
  return std::ranges::find(labels_, part.sector.label) != labels_.end();
}

bool is_negligible(double squared_norm_of_part, double squared_norm) {
  constexpr double kNegligibleWeight = 0.01;
  return !(squared_norm_of_part > kNegligibleWeight * squared_norm);
}

template <class Add>
void Guess::add_terms(std::size_t determinant, double coefficient, const Space& part, const Add& add) const {
  if (labels_[determinant] != part.sector.label || coefficient == 0) return;
  const auto add_at = [&](Determinant at, int sign) {
    if (const auto function = part.find(is_mirrored(part, at) ? Determinant{at.beta, at.alpha} : at))
      add(*function,
          weight_in_sector(part, at) * (is_mirrored(part, at) ? part.sector.flip : 1) * sign * coefficient);
  };
  if (has_same_spin_) return add_at(determinants_[determinant], 1);
  const DeterminantList& list = wave_function_.determinants;
  for_each_spin_flip(list.alpha[determinant], list.beta[determinant], part.electrons(kAlpha),
                     [&](String alpha, String beta, int sign) {
                       const Determinant at = located(part, alpha, beta);
                       if (at.alpha != kNoString && at.beta != kNoString) add_at(at, sign);
                     });
}

void Guess::for_each_term(std::size_t state, const Space& part,
                          const std::function<void(std::size_t, double)>& add) const {
  const std::vector<double>& coefficients = wave_function_.states[state].coefficients;
  for (std::size_t d = 0; d < coefficients.size(); ++d) add_terms(d, coefficients[d], part, add);
}

Vector Guess::part_of(std::size_t state, const Space& part, Interval functions) const {
  const std::vector<double>& coefficients = wave_function_.states[state].coefficients;
  Vector x(functions.size(), 0.0);
  const auto add = [&](std::size_t function, double value) {
    if (functions.contains(function)) x[function - functions.first] += value;
  };
  if (!has_same_spin_) for_each_term(state, part, add);
  // A function and its mirror image add to one place, so they take turns.
  for (const bool mirrors : {false, true})
    parallel_runs(determinants_.size(), kDeterminantsForAThread, [&](std::size_t first, std::size_t last) {
      for (std::size_t d = first; d < last; ++d)
        if (mirrors == is_mirrored(part, determinants_[d])) add_terms(d, coefficients[d], part, add);
    });
  return x;
}

std::vector<Vector> Guess::project_on(const Space& part) const {
  std::vector<Vector> kept;
  for (std::size_t state = 0; state < wave_function_.states.size() && reaches(part); ++state)
    if (Vector x = part_of(state, part, {0, part.size()});
        !is_negligible(dot(x, x), squared_norm_of(wave_function_.states[state])))
      kept.push_back(std::move(x));
  return kept;
}

WaveFunction as_wave_function(const Space& unfolded, const std::vector<KeyedFunction>& coefficients) {
  WaveFunction result{{StringList(unfolded.orbitals()), StringList(unfolded.orbitals())}, {{}}};
  for (const auto& [coefficient, d] : coefficients) {
    result.determinants.alpha.push_back(unfolded.string(kAlpha, unfolded.at(d).alpha));
    result.determinants.beta.push_back(unfolded.string(kBeta, unfolded.at(d).beta));
    result.states[0].coefficients.push_back(coefficient);
  }
  return result;
}

WaveFunction assemble_wave_function(const Space& space, const std::vector<int>& labels, std::size_t states,
                                    const std::function<LabelledVector(std::size_t)>& state) {
  std::map<int, std::ptrdiff_t> firsts;
  std::size_t size = 0;
  for (const int label : labels)
    firsts[label] = std::ptrdiff_t(std::exchange(size, size + space.sector_of({label, 0}).size()));
  WaveFunction result{{StringList(space.orbitals()), StringList(space.orbitals())}, {}};
  for (std::size_t k = 0; k < states; ++k) {
    const LabelledVector vector = state(k);
    std::vector<double>& coefficients =
        result.states.emplace_back(WaveFunction::State{vector.energy, {}}).coefficients;
    resize_on_all_threads(coefficients, size);
    parallel_runs(vector.x.size(), kDeterminantsForAThread, [&](std::size_t first, std::size_t last) {
      std::copy_n(&vector.x[first], last - first, &coefficients[firsts.at(vector.label) + first]);
    });
  }
  result.determinants.alpha.reserve(size);
  result.determinants.beta.reserve(size);
  for (const int label : labels) space.sector_of({label, 0}).append_to(result.determinants);
  return result;
}

WaveFunction moved_into(const Space& space, int label, const Guess& states) {
  std::vector<Vector> parts = states.project_on(space.sector_of({label, 0}));
  return assemble_wave_function(space, {label}, parts.size(), [&](std::size_t k) {
    return LabelledVector{label, 0, std::move(parts[k])};
  });
}

void fill_out(WaveFunction& wave_function, const Space& space, const std::vector<int>& labels) {
  DeterminantList& list = wave_function.determinants;
  std::vector<bool> is_present(space.size());
  for (std::size_t d = 0; d < list.size(); ++d)
    if (const auto place = space.find(list.alpha[d], list.beta[d])) is_present[*place] = true;
  for (std::uint32_t row = 0; row < space.rows(); ++row) {
    std::size_t place = space.row_start[row];
    for (const std::uint32_t beta : space.betas(row)) {
      if (is_present[place++] || std::ranges::count(labels, space.strings[kAlpha]->label(row) ^
                                                                space.strings[kBeta]->label(beta)) == 0)
        continue;
      list.alpha.push_back(space.string(kAlpha, row));
      list.beta.push_back(space.string(kBeta, beta));
    }
  }
  for (auto& state : wave_function.states) state.coefficients.resize(list.size());
}

}  // namespace sigmaq
