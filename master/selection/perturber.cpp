#include "master/selection/perturber.h"

#include <cmath>
#include <numeric>

#include "common/support/errors.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Terms ⟨a|H|i⟩ c_i of a screened pass: for each determinant of the space to come, and at least.
constexpr double kTermsForADeterminant = 40;
constexpr double kFewestTerms = 3e5;
// Up to this many terms, the last PT2 is exact.
constexpr double kCheapTerms = 4e7;
// More are offered than can be taken, because a configuration is judged by the sum over its determinants.
constexpr double kOffersForAPlace = 1.0;
constexpr std::size_t kMostUnitsOfAPass = 1024;

bool is_mirrored(const PerturbedStates& states) {
  const Space& space = states.space;
  const std::size_t count = states.energies.size();
  std::vector<std::array<double, 2>> defects(count);
  std::vector<std::uint64_t> mirror = space.row_start;
  for (std::uint32_t alpha = 0; alpha < space.rows(); ++alpha)
    for (std::size_t d = space.row_start[alpha]; const std::uint32_t beta : space.betas(alpha)) {
      const double *own = &states.coefficients[count * d++],
                   *other = &states.coefficients[count * mirror[beta]++];
      for (std::size_t k = 0; k < count; ++k) {
        defects[k][0] = std::max(defects[k][0], std::abs(own[k] - other[k]));
        defects[k][1] = std::max(defects[k][1], std::abs(own[k] + other[k]));
      }
    }
  return std::ranges::all_of(defects,
                             [](const auto& defect) { return std::min(defect[0], defect[1]) < 1e-13; });
}

PerturbedStates perturbed_states(const Track& track, const Problem& whole) {
  const WaveFunction& wave_function = track.wave_function;
  const std::size_t count = wave_function.states.size();
  PerturbedStates states{
      list_space(wave_function.determinants, whole.symmetry), {}, Vector(track.size() * count)};
  for (const WaveFunction::State& state : wave_function.states)
    states.energies.push_back(state.energy - whole.system.integrals.core);
  parallel_runs(track.size(), 1 << 14, [&](std::size_t first, std::size_t last) {
    for (std::size_t d = first; d < last; ++d) {
      const auto place =
          states.space.find(wave_function.determinants.alpha[d], wave_function.determinants.beta[d]);
      for (std::size_t k = 0; place && k < count; ++k)
        states.coefficients[*place * count + k] = wave_function.states[k].coefficients[d];
    }
  });
  states.is_mirrored =
      whole.system.integrals.is_restricted() && states.space.is_flip_closed && is_mirrored(states);
  return states;
}

}  // namespace

Perturber::Perturber(const Problem& whole, const TermCounter& counter, const SelectionGoal& goal,
                     Executor& executor, const SelectOptions& options, std::vector<Track>& tracks,
                     const Settings& settings)
    : whole_(whole),
      counter_(counter),
      goal_(goal),
      executor_(executor),
      options_(options),
      tracks_(tracks),
      settings_(settings) {
  JobDefinition job = perturbation_job(whole.system.integrals, whole.symmetry);
  for (const Track& track : tracks) {
    const PerturbedStates states = perturbed_states(track, whole);
    screened_.push_back(plan_pass(track, states));
    add_states(job, states);
  }
  executor.start_job(std::move(job), options.resources);
}

Perturber::Screened Perturber::plan_pass(const Track& track, const PerturbedStates& states) const {
  const auto size = double(track.size());
  const std::size_t count = states.energies.size();
  Screened plan{{std::uint32_t(screened_.size()), 0, track.weights,
                 std::vector<std::uint32_t>(count_batches(states.space))}};
  plan.pass.weights.resize(count);
  std::iota(plan.pass.batches.begin(), plan.pass.batches.end(), 0);

  const double all_terms = size * counter_.terms_of_a_determinant();
  const bool is_exact = goal_.pt2_error == 0.0 || (settings_.is_last && all_terms < kCheapTerms);
  for (double terms = std::max(kFewestTerms, kTermsForADeterminant * size * std::max(settings_.growth, 2.0));
       !is_exact && 2 * terms < all_terms; terms *= 8)
    plan.thresholds.push_back(counter_.threshold_for(states.coefficients, count, terms));
  plan.thresholds.push_back(0);

  // One track may take more than its share. A unit must have room for what its longest row offers.
  const double places =
      size * (settings_.growth - 1) * (tracks_.size() > 1 ? 1.5 : 1) / (states.is_mirrored ? 2 : 1);
  plan.wanted_candidates = std::size_t(places / 4);
  std::size_t longest_row = 1;
  for (std::uint32_t row = 0; row < states.space.rows(); ++row)
    longest_row = std::max(longest_row, states.space.betas(row).size());
  plan.pass.units =
      std::uint32_t(std::clamp<std::size_t>(track.size() / longest_row / 4, 1, kMostUnitsOfAPass));
  if (places > 0)
    plan.pass.candidates_per_unit = std::size_t(kOffersForAPlace * places) / plan.pass.units + 100;
  return plan;
}

PassResult Perturber::run(const PerturbationPass& pass) const {
  if (options_.stop_requested()) throw Stopped("stopped by a signal");
  const DeterminantList& list = tracks_.front().wave_function.determinants;
  return run_pass(executor_, pass, list.alpha.orbitals(),
                  {electrons_in(list.alpha[0]), electrons_in(list.beta[0])});
}

void Perturber::screen() {
  for (Screened& screened : screened_) {
    Track& track = tracks_[screened.pass.set];
    for (const double threshold : screened.thresholds) {
      screened.pass.threshold = threshold;
      PassResult result = run(screened.pass);
      track.candidates = std::move(result.candidates);
      screened.sums = std::move(result.sums);
      if (settings_.growth <= 1 || track.candidates.scores.size() > screened.wanted_candidates) break;
    }
    for (std::size_t i = 0; i < screened.sums.size(); ++i) {
      PerturbationSums& total = track.states[i % track.states.size()].screened;
      total.pt2 += screened.sums[i].pt2, total.gain += screened.sums[i].gain,
          total.norm += screened.sums[i].norm;
    }
  }
}

double Perturber::wanted_error(const Track::State& state) const {
  if (!state.is_wanted) return HUGE_VAL;
  const double size = state.screened.gain;
  const double usual = std::max({2e-3 * size, std::min(2e-6, 1e-2 * size), 1e-14});
  // Earlier steps only steady the extrapolation, in which they weigh less.
  return settings_.is_last ? goal_.pt2_error.value_or(usual)
                           : std::max(3 * usual, goal_.pt2_error.value_or(0));
}

void Perturber::complete_pt2(std::uint64_t turn) {
  for (const Screened& screened : screened_) {
    Track& track = tracks_[screened.pass.set];
    const std::size_t count = track.states.size();
    std::vector<double> errors;
    for (Track::State& state : track.states)
      state.pt2 = {state.screened.pt2, 0}, errors.push_back(wanted_error(state));
    if (screened.pass.threshold == 0 || !track.is_wanted()) continue;

    // What screening leaves out of a batch goes with what it keeps.
    std::vector<float> sizes(screened.pass.batches.size());
    for (std::size_t i = 0; i < screened.sums.size(); ++i) sizes[i / count] += float(screened.sums[i].gain);
    std::vector<std::uint32_t> batches = screened.pass.batches;
    std::ranges::stable_sort(batches, std::greater(), [&](std::uint32_t batch) { return sizes[batch]; });
    const auto measure = [&](const std::vector<std::uint32_t>& sample) {
      PassResult exact = run({screened.pass.set, 0, screened.pass.weights, sample,
                              std::uint32_t(std::min(sample.size(), kMostUnitsOfAPass))});
      Measured measured{{}, std::move(exact.work)};
      for (std::size_t i = 0; i < exact.sums.size(); ++i)
        measured.values.push_back(exact.sums[i].pt2 -
                                  screened.sums[sample[i / count] * count + i % count].pt2);
      return measured;
    };
    const Key seed = scramble(scramble(scramble(goal_.seed) + turn) + track.label);
    const std::vector<EnergyEstimate> rest = sample_sums(std::move(batches), errors, seed, measure);
    for (std::size_t k = 0; k < count; ++k)
      track.states[k].pt2 = {track.states[k].pt2.value + rest[k].value, rest[k].error};
  }
}

}  // namespace sigmaq
