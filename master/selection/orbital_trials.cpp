#include "master/selection/orbital_trials.h"

#include <cmath>

#include "common/support/errors.h"
#include "master/orbitals/local_orbitals.h"
#include "master/orbitals/state_irreps.h"
#include "master/selection/growth.h"
#include "master/selection/guard_states.h"
#include "master/selection/orbital_optimiser.h"

namespace sigmaq {
namespace {

using OrbitalKind = SelectionOrbitals::Kind;
using Stage = TrialStanding::Stage;

constexpr double kWeightOfOneDeterminant = 0.8;
// Of gain_from_localising. Molecules of two or three atoms stay below it.
constexpr double kGainIfExtended = 1.3;
constexpr std::size_t kMostBrokenSymmetryTrials = 2;
// The integrals before and after a step, two-particle density matrices, and tables of pairs.
constexpr double kBytesToOptimise = 40;  // times the fourth power of the orbitals
// The winner's heaviest determinants join the seeds of the selection itself.
constexpr std::size_t kMostHandedOn = 2000;
constexpr double kEnlargement = 2.5;

// Whether they differ by little more than order and signs.
bool are_alike(const SelectionOrbitals& first, const SelectionOrbitals& second, int orbitals) {
  constexpr double kLeastOverlap = 0.95;
  const auto columns = [&](const SelectionOrbitals& each) {
    return each.rotation.empty() ? Matrix(Matrix::Identity(orbitals, orbitals)) : as_columns(each.rotation);
  };
  return (columns(first).transpose() * columns(second)).cwiseAbs().colwise().maxCoeff().minCoeff() >
         kLeastOverlap;
}

bool is_repulsive(const Integrals& integrals) {
  double sum = 0;
  for (int p = 0; p < integrals.orbitals; ++p) sum += (*integrals.opposite_spin)(p, p, p, p);
  return sum >= 0;
}

Trial natural_trial(const SelectionTask& task, const MeanFields* fields) {
  Trial trial{.standing = {.stage = Stage::kAwaitsNaturalOrbitals}};
  const bool must_begin_as_given =
      task.goal.orbitals == OrbitalChoice::kNatural || task.options.start.determinants.size() != 0;
  if (must_begin_as_given || fields == nullptr ||
      leading_weight(fields->restricted) >= kWeightOfOneDeterminant)
    return trial;
  const Matrix density = fields->restricted.density(kAlpha) + fields->restricted.density(kBeta);
  NaturalOrbitals natural = natural_orbitals(as_rotation(density), task.problem.symmetry().labels);
  trial.orbitals = {.kind = OrbitalKind::kMeanField,
                    .rotation = std::move(natural.coefficients),
                    .labels = std::move(natural.labels)};
  return trial;
}

SelectionOrbitals localised_orbitals(const SelectionProblem& problem, const Localiser& localiser,
                                     OrbitalKind kind, const MatrixBySpin& densities,
                                     bool must_keep_symmetry) {
  const std::vector<int>& labels = problem.symmetry().labels;
  const bool keeps_symmetry = must_keep_symmetry || problem.symmetry().bits == 0;
  LabelledOrbitals local = split_localised(
      localiser, densities, keeps_symmetry ? labels : labels_that_stay(localiser, densities, labels));
  return {.kind = kind,
          .keeps_symmetry = keeps_symmetry,
          .rotation = as_rotation(local.columns),
          .labels = std::move(local.labels)};
}

std::vector<Trial> local_trials(const SelectionTask& task, const MeanFields& fields) {
  const SelectionProblem& problem = task.problem;
  const Localiser localiser(problem.system().integrals);
  std::vector<Trial> trials;
  const auto add = [&](SelectionOrbitals orbitals) {
    const auto is_alike = [&](const Trial& other) {
      return are_alike(orbitals, other.orbitals, problem.orbitals());
    };
    if (std::ranges::none_of(trials, is_alike)) trials.push_back({.orbitals = std::move(orbitals)});
  };
  const auto add_localised = [&](OrbitalKind kind, const MatrixBySpin& densities) {
    add(localised_orbitals(problem, localiser, kind, densities, problem.leaves_out_irreps()));
  };

  // They may be the sites of a lattice, or the user's own local orbitals.
  if (leading_weight(fields.restricted) < kWeightOfOneDeterminant) add({});
  for (const MeanField& field :
       std::span(fields.lowest).first(std::min(fields.lowest.size(), kMostBrokenSymmetryTrials)))
    if (broken_pairs(field) > 0) add_localised(OrbitalKind::kBrokenSymmetry, field.densities());
  add_localised(OrbitalKind::kSplitLocalised, fields.restricted.densities());
  // With about one orbital for each electron, all may be atomic.
  const int electrons = problem.system().electrons[kAlpha] + problem.system().electrons[kBeta];
  if (fields.show_strong_correlation() && problem.orbitals() <= 2 * electrons) {
    const Matrix half_filled = Matrix::Identity(problem.orbitals(), problem.orbitals()) / 2;
    add_localised(OrbitalKind::kLocalised, {half_filled, half_filled});
  }
  return trials;
}

int highest_multiplicity(Trial& trial) {
  int highest = 0;
  for (const auto& [space, k] : wanted_states(trial.irrep_spaces))
    highest = std::max(highest, multiplicity_of(space->states[k].solved));
  return highest;
}

// For a trial that a selection can do without. There may be no such states, or no room for them.
void if_possible(const SelectionTask& task, const std::function<void()>& run) try {
  run();
} catch (const std::bad_alloc&) {
  task.workplace.executor.drop_worker();
} catch (const Error&) {
  if (task.workplace.monitor.stop_requested()) throw;
  task.workplace.executor.drop_worker();
}

// The mean fields' configurations serve their own states so well that others fall behind unseen. So one trial
// does without them.
enum class Starts : std::uint8_t { kWithMeanFields, kSeedsAlone };

class TrialRunner {
 public:
  TrialRunner(const SelectionTask& task, const MeanFieldStarts& mean_fields, const OrbitalPlan& plan,
              SelectionState& state)
      : task_(task), mean_fields_(mean_fields), plan_(plan), state_(state) {
    constexpr double kRougherPt2 = 4;
    goal_.most_determinants = plan.trial_size;
    if (task.goal.pt2_below) goal_.pt2_below = kRougherPt2 * *task.goal.pt2_below;
    options_.most_iterations = task.options.most_iterations;
  }

  ChosenOrbitals run() {
    for (std::vector<Trial>& trials = state_.trials;;) {
      std::vector<TrialStanding> standings;
      standings.reserve(trials.size());
      for (const Trial& trial : trials) standings.push_back(trial.standing);
      const auto [action, k] = next_trial_action(standings, plan_);
      if (action == TrialAction::Kind::kChoose) return outcome_of(trials[k]);
      if (action == TrialAction::Kind::kDrop || !advance(k, action)) {
        trials.erase(trials.begin() + std::ptrdiff_t(k));
        continue;
      }
      if (task_.checkpoint != nullptr) task_.checkpoint->save(state_, task_.workplace.monitor);
    }
  }

  // It goes on from the trial's spaces, if it has any.
  void select_in(Trial& trial, Starts starts = Starts::kWithMeanFields) {
    SelectOptions options = options_;
    if (trial.orbitals.rotation.empty()) {
      options.start = task_.options.start;
      options.start_chooses_states = task_.options.start_chooses_states;
      options.follows_start = task_.options.follows_start;
      trial.standing.size = std::max<std::uint64_t>(
          trial.standing.size, std::min(task_.goal.most_determinants, options.start.determinants.size()));
    }
    trial.standing.size = std::max<std::uint64_t>(trial.standing.size, goal_.most_determinants);
    SelectionGoal goal = goal_;
    goal.most_determinants = trial.standing.size;
    const SelectionTask task{problem_of(trial.orbitals), goal, task_.workplace, options};
    Growth growth{.phase = Phase::kGrowing, .irrep_spaces = trial.irrep_spaces};
    if (growth.irrep_spaces.empty())
      growth = begin_growth(task, starts == Starts::kSeedsAlone
                                      ? std::vector<StartingConfigurations>()
                                      : mean_fields_.configurations(trial.orbitals.rotation));
    trial.irrep_spaces = run_trial(task, std::move(growth));
    record(trial);
  }

  ChosenOrbitals outcome_of(Trial& winner) {
    ChosenOrbitals chosen{winner.orbitals, std::move(problem_of(winner.orbitals)), {}};
    const std::size_t room = std::max(kMostHandedOn, 2 * smallest_useful_size(winner.irrep_spaces, true));
    for (const IrrepSpace& space : winner.irrep_spaces)
      chosen.starts.push_back({space.group, weighted_determinants(space), room});
    try_lower_spins(winner, chosen);
    return chosen;
  }

 private:
  // Under strong correlation a high spin needs the fewest determinants, and may win for that alone. So each
  // lower spin gets a trial to itself, whose states are starts and evidence too.
  void try_lower_spins(Trial& winner, ChosenOrbitals& chosen) {
    if (!mean_fields_.show_strong_correlation() || chosen.problem.groups.front().states.multiplicity) return;
    const int highest =
        winner.irrep_spaces.empty() ? multiplicity_before_natural_ : highest_multiplicity(winner);
    for (int multiplicity = chosen.problem.lowest_multiplicity(); multiplicity < highest; multiplicity += 2)
      if_possible(task_, [&] {
        const SelectionProblem of_one_spin = chosen.problem.with_multiplicity(multiplicity);
        const SelectionTask task{of_one_spin, goal_, task_.workplace, options_};
        Trial trial{.orbitals = winner.orbitals, .irrep_spaces = run_trial(task, begin_growth(task, {}))};
        add_evidence(trial);
        for (const IrrepSpace& space : trial.irrep_spaces)
          chosen.starts.push_back({space.group, weighted_determinants(space), kMostHandedOn});
      });
  }

  // Returns false if the states cannot be found in these orbitals, and others are left to try.
  bool advance(std::size_t k, TrialAction::Kind action) try {
    if (action == TrialAction::Kind::kFindNaturalOrbitals) find_natural_orbitals(k);
    if (action == TrialAction::Kind::kSelect) select_in(state_.trials[k]);
    if (action == TrialAction::Kind::kOptimise) optimise(state_.trials[k]);
    if (action == TrialAction::Kind::kEnlarge) enlarge(state_.trials[k]);
    return true;
  } catch (const Error&) {
    if (state_.trials.size() == 1 || task_.workplace.monitor.stop_requested()) throw;
    return false;
  }

  // Only one set of rotated integrals is kept.
  SelectionProblem& problem_of(const SelectionOrbitals& orbitals) {
    if (turned_ && turned_by_ == orbitals.rotation) return *turned_;
    turned_.reset();
    turned_ = task_.problem.in_orbitals(orbitals);
    turned_by_ = orbitals.rotation;
    return *turned_;
  }

  // In orbitals that mix the irreps, a trial finds the lowest states of all.
  bool is_of_a_wanted_irrep(const Trial& trial, const IrrepSpace& space, std::size_t k) const {
    if (trial.orbitals.keeps_symmetry || !task_.problem.leaves_out_irreps()) return true;
    const Problem& whole = task_.problem.groups[space.group];
    const WaveFunction state{space.wave_function.determinants, {space.wave_function.states[k]}};
    const int irrep = irreps_of_states(state, trial.orbitals.rotation, whole.system.orbital_irreps).front();
    return std::ranges::count(whole.labels_in_use(), irrep) != 0;
  }

  void add_evidence(Trial& trial) {
    const auto wanted = wanted_states(trial.irrep_spaces);
    for (std::size_t group = 0; group < state_.evidence.size(); ++group) {
      std::vector<double> energies;
      std::vector<double> likely;
      for (const auto& [space, k] : wanted) {
        if (space->group != group || !is_of_a_wanted_irrep(trial, *space, k)) continue;
        energies.push_back(space->states[k].solved.energy);
        likely.push_back(energies.back() - fall_of(space->states[k]) / 2);
      }
      state_.evidence[group].add_start(std::move(energies), std::move(likely));
    }
  }

  void record(Trial& trial) {
    add_evidence(trial);
    const auto wanted = wanted_states(trial.irrep_spaces);
    trial.standing.stage = Stage::kSelected;
    trial.standing.share_that_fits = share_within(trial.irrep_spaces, task_.goal.most_determinants);
    trial.standing.energy = 0;
    trial.standing.fall = 0;
    for (const auto& [space, k] : wanted) {
      const IrrepSpace::State& state = space->states[k];
      trial.standing.energy += state.solved.energy / double(wanted.size());
      trial.standing.fall += fall_of(state) / double(wanted.size());
    }
    task_.workplace.monitor.progress(
        0, fmt::format("trial of orbitals ({}): {} determinants, energy {:.6f}, with PT2 about {:.6f}",
                       trial.orbitals.name(), total_size(trial.irrep_spaces), trial.standing.energy,
                       trial.standing.energy - trial.standing.fall));
  }

  // Where there are rivals, the first selection stays as one too: the second may miss its states.
  void find_natural_orbitals(std::size_t k) {
    Trial& trial = state_.trials[k];
    select_in(trial, plan_.tries_local ? Starts::kSeedsAlone : Starts::kWithMeanFields);
    std::optional<Trial> rival = plan_.tries_local ? std::optional(trial) : std::nullopt;
    multiplicity_before_natural_ = highest_multiplicity(trial);
    const Symmetry& symmetry = problem_of(trial.orbitals).symmetry();
    const WaveFunction states = take_wanted_states(trial.irrep_spaces, symmetry);
    NaturalOrbitals natural =
        natural_orbitals(WaveFunctionDensities(states, symmetry, task_.workplace).average(1).one_body_total(),
                         symmetry.labels);
    trial = {.orbitals = {.kind = OrbitalKind::kNatural,
                          .rotation = followed_by(trial.orbitals.rotation, natural.coefficients),
                          .labels = std::move(natural.labels)}};
    if (rival) state_.trials.push_back(std::move(*rival));
  }

  // The lighter half of the determinants is then chosen anew, for the new orbitals.
  void optimise(Trial& trial) {
    const double before = merit_of(trial.standing);
    SelectionProblem& turned = problem_of(trial.orbitals);
    optimise_orbitals({task_.problem, goal_, task_.workplace, options_}, trial, turned, kStepsInARound);
    turned_by_ = trial.orbitals.rotation;
    const std::size_t useful = smallest_useful_size(trial.irrep_spaces, true);
    shrink(trial.irrep_spaces, std::max(total_size(trial.irrep_spaces) / 2, useful), turned);
    select_in(trial);
    trial.standing.last_gain = before - merit_of(trial.standing);
    ++trial.standing.rounds;
  }

  void enlarge(Trial& trial) {
    // To the size of the others first, which may be that of another run.
    std::uint64_t largest = 0;
    for (const Trial& other : state_.trials) largest = std::max(largest, other.standing.size);
    trial.standing.size =
        trial.standing.size < largest ? largest : std::uint64_t(kEnlargement * double(largest));
    select_in(trial);
  }

  const SelectionTask& task_;
  const MeanFieldStarts& mean_fields_;
  const OrbitalPlan& plan_;
  SelectionState& state_;
  SelectionGoal goal_;
  SelectOptions options_;
  std::optional<SelectionProblem> turned_;
  std::vector<double> turned_by_;
  int multiplicity_before_natural_ = 0;  // the highest of the trial that gave the natural orbitals
};

}  // namespace

OrbitalFacts orbital_facts(const SelectionTask& task, double determinants) {
  const SelectionProblem& problem = task.problem;
  const double left = task.workplace.memory_left();
  return {.choice = problem.is_restricted() ? task.goal.orbitals : OrbitalChoice::kKeep,
          .determinants = determinants,
          .full_ci_size = problem.groups.front().most_in_wave_function(),
          .orbitals = problem.orbitals(),
          .electrons = problem.system().electrons[kAlpha] + problem.system().electrons[kBeta],
          .has_start = task.options.start.determinants.size() != 0,
          .is_repulsive = is_repulsive(problem.system().integrals),
          .must_keep_symmetry = problem.leaves_out_irreps(),
          .has_memory_to_rotate = 2 * bytes_to_rotate(problem.system()) <= left,
          .has_memory_to_optimise = kBytesToOptimise * std::pow(problem.orbitals(), 4) <= left};
}

OrbitalPlan plan_for(const SelectionTask& task, const MeanFieldStarts& mean_fields, double determinants) {
  OrbitalFacts facts = orbital_facts(task, determinants);
  const MeanFields* const fields = mean_fields.of_lowest_spin();
  if (fields == nullptr) return plan_orbitals(facts);
  facts.is_strongly_correlated = fields->show_strong_correlation();
  facts.suits_mean_field = leading_weight(fields->restricted) >= kWeightOfOneDeterminant;
  // That takes some work, which is spared where it would change nothing.
  const OrbitalPlan if_compact = plan_orbitals(facts);
  facts.is_extended = true;
  if (plan_orbitals(facts).tries_local == if_compact.tries_local) return if_compact;
  const Integrals& integrals = task.problem.system().integrals;
  facts.is_extended =
      gain_from_localising(integrals, Localiser(integrals), fields->restricted) > kGainIfExtended;
  return plan_orbitals(facts);
}

void check_in_local_orbitals(const SelectionTask& task, MeanFieldStarts& mean_fields, double determinants,
                             SelectionState& state) {
  const MeanFields* const fields = mean_fields.of_lowest_spin();
  if (fields == nullptr) return;
  OrbitalFacts facts = orbital_facts(task, determinants);
  facts.is_strongly_correlated = fields->show_strong_correlation();
  const OrbitalPlan plan{.trial_size = size_of_check_in_local_orbitals(facts)};
  if (plan.trial_size == 0) return;
  // Those orbitals cannot tell some irreps apart, so it takes more states to find the wanted ones.
  SelectionProblem wider{task.problem.groups};
  for (Problem& group : wider.groups)
    group.states.roots += facts.must_keep_symmetry ? group.states.roots + 2 : 0;
  if_possible(task, [&] {
    Trial trial{.orbitals = localised_orbitals(wider, Localiser(wider.system().integrals),
                                               OrbitalKind::kBrokenSymmetry,
                                               fields->lowest.front().densities(), false)};
    const SelectionTask check{wider, task.goal, task.workplace, task.options};
    TrialRunner(check, mean_fields, plan, state).select_in(trial);

    const Matrix orbitals = as_columns(trial.orbitals.rotation);
    for (const auto& [space, k] : wanted_states(trial.irrep_spaces)) {
      const DeterminantList& leading = space->states[k].solved.leading.determinants;
      mean_fields.add(space->group, {orbitals(Eigen::indexing::all, orbitals_of(leading.alpha[0])),
                                     orbitals(Eigen::indexing::all, orbitals_of(leading.beta[0]))});
    }
  });
}

ChosenOrbitals keep_orbitals(const SelectionTask& task, const MeanFieldStarts& mean_fields,
                             SelectionState& state) {
  if (!mean_fields.show_strong_correlation()) return {{}, task.problem, {}};
  const OrbitalPlan plan{.trial_size = kSmallestTrial};
  // The user's start may be large, and joins the selection itself.
  const SelectOptions without_start{.most_iterations = task.options.most_iterations};
  const SelectionTask from_seeds{task.problem, task.goal, task.workplace, without_start};
  ChosenOrbitals chosen{{}, task.problem, {}};
  if_possible(task, [&] {
    TrialRunner runner(from_seeds, mean_fields, plan, state);
    Trial trial;
    runner.select_in(trial, Starts::kSeedsAlone);
    chosen = runner.outcome_of(trial);
  });
  return chosen;
}

ChosenOrbitals choose_orbitals(const SelectionTask& task, const MeanFieldStarts& mean_fields,
                               const OrbitalPlan& plan, SelectionState& state) {
  const MeanFields* const fields = mean_fields.of_lowest_spin();
  if (state.trials.empty()) {
    if (plan.tries_local && fields != nullptr) state.trials = local_trials(task, *fields);
    state.trials.insert(state.trials.begin(), natural_trial(task, fields));
  }
  return TrialRunner(task, mean_fields, plan, state).run();
}

}  // namespace sigmaq
