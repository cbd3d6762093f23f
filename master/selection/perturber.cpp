#include "master/selection/perturber.h"

#include <cmath>

#include "common/chemistry/buckets.h"
#include "common/support/errors.h"
#include "common/support/parallel.h"
#include "master/selection/first_spaces.h"

namespace sigmaq {
namespace {

// Terms ⟨a|H|i⟩ c_i of a screened pass: for each determinant of the space to come, and at least.
constexpr double kTermsForADeterminant = 40;
constexpr double kFewestTerms = 3e5;
// Those of a first sample, in each replica. The error then falls at least as the inverse of their number.
constexpr double kSampledForADeterminant = 20;
// A large space needs fewer for each, since the relative error depends mostly on their total: so many give
// about 1%. Fewer still would save little, because every row has to be visited.
constexpr double kSampledForOnePercent = 6e6;
constexpr double kFewestForADeterminant = 4;
// Earlier steps only steady the extrapolation, and may have this many times the error.
constexpr double kErrorOfEarlierSteps = 3;
// Up to this many terms, the last PT2 is exact by default.
constexpr double kCheapTerms = 4e7;
constexpr double kUsualError = 0.01;  // relative
constexpr std::size_t kMostUnitsOfAPass = 1024;
// Of the memory. Larger tables are built again in every step.
constexpr double kShareForTables = 0.2;

bool is_mirrored(const PerturbedStates& states) {
  const Space& space = states.space;
  const std::size_t count = states.energies.size();
  // By state, whether it differs anywhere from its mirror image, and from minus that.
  std::vector<std::array<std::atomic<bool>, 2>> differs(count);
  constexpr double kRounding = 1e-13;
  for_each_determinant(space, [&](std::size_t d, Determinant at) {
    if (at.beta > at.alpha) return;
    const std::size_t mirror = space.find({at.beta, at.alpha}).value();
    for (std::size_t k = 0; k < count; ++k)
      for (const int sign : {0, 1}) {
        const double defect =
            states.coefficients[count * d + k] + (2 * sign - 1) * states.coefficients[count * mirror + k];
        if (std::abs(defect) >= kRounding && !differs[k][sign]) differs[k][sign] = true;
      }
  });
  return std::ranges::none_of(differs, [](const auto& from) { return from[0] && from[1]; });
}

PerturbedStates perturbed_states(const IrrepSpace& irrep_space, const Problem& whole) {
  const WaveFunction& wave_function = irrep_space.wave_function;
  const std::size_t count = wave_function.states.size();
  PerturbedStates states{
      list_space(wave_function.determinants, whole.symmetry), {}, Vector(irrep_space.size() * count)};
  for (const WaveFunction::State& state : wave_function.states)
    states.energies.push_back(state.energy - whole.system.integrals.core);
  parallel_runs(irrep_space.size(), 1 << 14, [&](std::size_t first, std::size_t last) {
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

bool stop_keeping_tables(const SelectionProblem& problem) {
  if (!problem.perturbation) return false;
  problem.perturbation->may_keep_tables = false;
  return std::exchange(problem.perturbation->tables, nullptr) != nullptr;
}

Perturber::Perturber(const SelectionProblem& problem, const SelectionGoal& goal, const Workplace& workplace,
                     std::vector<IrrepSpace>& irrep_spaces, const Settings& settings)
    : goal_(goal), workplace_(workplace), irrep_spaces_(irrep_spaces), settings_(settings) {
  const Problem& whole = problem.groups.front();
  if (!problem.perturbation)
    problem.perturbation = std::make_shared<PerturbationSetup>(
        PerturbationSetup{{whole.system.integrals, reference_strings(whole)}});
  PerturbationSetup& setup = *problem.perturbation;
  std::shared_ptr<const PerturbationTables> tables = setup.tables;
  if (!tables && workplace.placement != Placement::kElsewhere) {
    const double before = memory_used();
    tables = std::make_shared<const PerturbationTables>(whole.system.integrals, whole.symmetry);
    if (setup.may_keep_tables &&
        memory_used() - before < kShareForTables * double(workplace.resources.memory))
      setup.tables = tables;
  }
  JobDefinition job = workplace.placement == Placement::kHere
                          ? perturbation_job_without_integrals()
                          : perturbation_job(whole.system.integrals, whole.symmetry);
  for (const IrrepSpace& irrep_space : irrep_spaces) {
    const PerturbedStates states = perturbed_states(irrep_space, whole);
    Set& set = sets_.emplace_back(Set{setup.counter.count(states.coefficients, states.energies.size()),
                                      states.is_mirrored, count_batches(states.space)});
    for (std::uint32_t row = 0; row < states.space.rows(); ++row)
      set.longest_row = std::max(set.longest_row, states.space.betas(row).size());
    add_states(job, states);
  }
  workplace.executor.start_job(
      std::move(job), workplace.resources_left(),
      [&](std::string_view, std::span<const ByteView> blobs, const Resources& resources) {
        return make_perturbation_worker(blobs, resources, tables);
      });
}

PassResult Perturber::run(std::size_t t, const Screening& screening, std::size_t candidates) const {
  workplace_.monitor.stop_if_requested();
  const IrrepSpace& irrep_space = irrep_spaces_[t];
  // A unit must have room for what its longest row offers.
  const std::size_t units =
      candidates == 0 ? sets_[t].batches / 8 : irrep_space.size() / sets_[t].longest_row / 4;
  PerturbationPass pass{std::uint32_t(t), screening, irrep_space.weights,
                        std::uint32_t(std::clamp<std::size_t>(units, 1, kMostUnitsOfAPass))};
  pass.weights.resize(irrep_space.states.size());
  if (candidates != 0) pass.candidates_per_unit = candidates / pass.units + 100;
  const DeterminantList& list = irrep_space.wave_function.determinants;
  return run_pass(workplace_.executor, pass, list.alpha.orbitals(),
                  {electrons_in(list.alpha[0]), electrons_in(list.beta[0])});
}

bool Perturber::is_worth_an_exact_pass(std::size_t irrep_space, double terms) const {
  return goal_.pt2_error == 0.0 ||
         sets_[irrep_space].terms.all() <
             std::max(2 * terms, settings_.is_last && !goal_.pt2_error ? kCheapTerms : 0);
}

void Perturber::survey() {
  for (std::size_t t = 0; t < irrep_spaces_.size(); ++t) {
    IrrepSpace& irrep_space = irrep_spaces_[t];
    const double terms = std::max(kFewestTerms, kTermsForADeterminant * double(irrep_space.size()));
    const PassResult result = run(t, {sets_[t].terms.threshold_for(terms, false)}, 0);
    for (std::size_t k = 0; k < irrep_space.states.size(); ++k)
      irrep_space.states[k].screened = result.sums[k];
  }
}

void Perturber::screen() {
  for (std::size_t t = 0; t < irrep_spaces_.size(); ++t) {
    IrrepSpace& irrep_space = irrep_spaces_[t];
    const auto size = double(irrep_space.size());
    // One space may take more than its share.
    const double places =
        size * (settings_.growth - 1) * (irrep_spaces_.size() > 1 ? 1.5 : 1) / (sets_[t].is_mirrored ? 2 : 1);
    for (double terms = std::max(kFewestTerms, kTermsForADeterminant * size * settings_.growth);;
         terms *= 8) {
      sets_[t].has_exact_pt2 = is_worth_an_exact_pass(t, terms);
      PassResult result = run(t, {sets_[t].has_exact_pt2 ? 0 : sets_[t].terms.threshold_for(terms, false)},
                              std::size_t(std::ceil(places)));
      irrep_space.candidates = std::move(result.candidates);
      for (std::size_t k = 0; k < irrep_space.states.size(); ++k)
        irrep_space.states[k].screened = result.sums[k], irrep_space.states[k].pt2 = {result.sums[k].pt2, 0};
      if (sets_[t].has_exact_pt2 || double(irrep_space.candidates.scores.size()) >= places / 4) break;
    }
  }
}

double Perturber::wanted_error(double pt2) const {
  const double usual = std::max(kUsualError * std::abs(pt2), 1e-10);
  return settings_.is_last ? goal_.pt2_error.value_or(usual)
                           : std::max(kErrorOfEarlierSteps * usual, goal_.pt2_error.value_or(0));
}

// Each attempt stands alone. Pooling them would favour those whose error happens to look small.
void Perturber::sample_pt2(std::size_t t) {
  IrrepSpace& irrep_space = irrep_spaces_[t];
  Key seed = scramble(scramble(goal_.seed) + irrep_space.size()) + irrep_space.label;
  const auto size = double(irrep_space.size());
  const double enough = kSampledForOnePercent / (settings_.is_last ? 1 : kErrorOfEarlierSteps);
  double terms = std::max(kFewestTerms / 2,
                          std::clamp(enough, kFewestForADeterminant * size, kSampledForADeterminant * size));
  for (double excess = HUGE_VAL; excess > 1; terms *= 1.5 * excess) {
    const PassResult result =
        run(t,
            is_worth_an_exact_pass(t, kReplicas * terms)
                ? Screening()
                : Screening{sets_[t].terms.threshold_for(terms, true), seed = scramble(seed)},
            0);
    excess = 0;
    for (std::size_t k = 0; k < irrep_space.states.size(); ++k) {
      const auto& [pt2, gain, norm, variance] = result.sums[k];
      irrep_space.states[k].pt2 = {pt2, std::sqrt(std::abs(variance))};
      // A variance that comes out negative is itself too uncertain.
      if (irrep_space.states[k].is_wanted)
        excess =
            std::max({excess, irrep_space.states[k].pt2.error / wanted_error(pt2), variance < 0 ? 2.0 : 0.0});
    }
  }
}

void Perturber::complete_pt2() {
  for (std::size_t t = 0; t < irrep_spaces_.size(); ++t)
    if (!sets_[t].has_exact_pt2 && irrep_spaces_[t].is_wanted()) sample_pt2(t);
}

}  // namespace sigmaq
