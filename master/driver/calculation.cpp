#include "master/driver/calculation.h"

#include "common/chemistry/spin.h"
#include "common/formats/output.h"
#include "common/support/parallel.h"
#include "master/orbitals/state_irreps.h"
#include "master/solver/logged_densities.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// The solver can then change M_s for a multiplicity, and keep its product kernel.
bool is_full_ci(const StringProduct& product, const System& system, const StateChoice& states) {
  const auto is_complete = [&](const StringList& strings, int electrons) {
    double all = 1;
    for (int k = 0; k < electrons; ++k) all = all * (strings.orbitals() - k) / (k + 1);
    if (electrons_in(strings[0]) != electrons || double(strings.size()) < all) return false;
    StringTable distinct(strings.orbitals());
    for (std::size_t i = 0; i < strings.size(); ++i) distinct.insert(strings[i]);
    return double(distinct.size()) == all;
  };
  const auto [alpha, beta] = system.electrons;
  return is_complete(product.alpha, alpha) && is_complete(product.beta, beta) &&
         std::abs(alpha - beta) < states.multiplicity.value_or(INT32_MAX);
}

StateChoice states_of(const Request& request) {
  return {std::size_t(request.roots), request.multiplicity, request.irrep, request.tol};
}

}  // namespace

std::string Result::orbitals() const {
  const SelectionOrbitals chosen = selection ? selection->orbitals : SelectionOrbitals();
  const bool were_brought = chosen.rotation.empty() && !solution.wave_function.origin.rotation.empty();
  return were_brought ? "those that the determinants brought" : chosen.name();
}

Calculation::Calculation(ActiveHamiltonian hamiltonian, Request request, Run& run, Destinations destinations)
    : hamiltonian_(std::move(hamiltonian)), request_(std::move(request)), run_(run) {
  check_request(request_);
  // A PT2 is negative, and users write it either way.
  if (request_.goal && request_.goal->pt2_below)
    request_.goal->pt2_below = std::abs(*request_.goal->pt2_below);
  StateChoice states = states_of(request_);
  SpaceChoice space = choose_space(states);
  take_guess();
  require_irreps_to_choose_from();
  // A list that only starts a selection need not hold the spin or irrep that is asked for.
  if (request_.goal && !std::holds_alternative<int>(space)) states.multiplicity = states.irrep = std::nullopt;
  problem_ = make_problem(rotation_.empty() ? hamiltonian_.system : rotate(hamiltonian_.system, rotation_),
                          std::move(space), states, run.workplace().resources.memory);
  list_.reset();
  if (!request_.goal) run.expect_work(problem_.determinants(), states.roots);

  if (request_.output) prepare_output(*request_.output);
  if (request_.rdm) density_files_.emplace(request_, hamiltonian_, destinations, run.workplace().resources);
}

void Calculation::require_irreps_to_choose_from() const {
  const System& system = hamiltonian_.system;
  const int isym = request_.goal && !list_ && system.isym > 1 ? *system.isym : kAllIrreps;
  const bool chooses_irreps =
      request_.irrep.value_or(isym) != kAllIrreps || (request_.goal && !request_.goal->irreps.empty());
  if (chooses_irreps && mixes_irreps(rotation_, system.orbital_irreps))
    throw InputError(
        "the determinants are over orbitals that mix irreps, so no irrep can be chosen: use {} all, or "
        "select them "
        "again with the same {} or with {}",
        Setting{"irrep"}, Setting{"irrep"}, Setting{"keep_orbitals"});
}

// A TREXIO file holds the rotated integrals over all orbitals, which may be far more than the active ones.
void Calculation::prepare_output(const std::filesystem::path& path) {
  std::optional<SelectionGoal>& goal = request_.goal;
  if (goal && goal->orbitals == OrbitalChoice::kAutomatic && is_trexio_output(path) &&
      2 * bytes_to_rotate(hamiltonian_.input->system) > run_.workplace().memory_left())
    goal->orbitals = OrbitalChoice::kKeep;
  output_.emplace(path, hamiltonian_, !rotation_.empty() || (goal && goal->orbitals != OrbitalChoice::kKeep));
}

// A list's own coefficients become the guess.
SpaceChoice Calculation::choose_space(StateChoice& states) {
  if (request_.alpha_strings) return choose_strings(states);
  if (!request_.dets && (request_.space || hamiltonian_.input->wave_function.determinants.size() == 0)) {
    const int level = level_named(request_.space.value_or("full"));
    space_name_ = sigmaq::space_name(level);
    return level;
  }
  space_name_ = "list";
  list_ = std::make_shared<WaveFunction>(request_.dets
                                             ? take_list(std::move(*request_.dets), ListUse::kSpace,
                                                         "the space", hamiltonian_, run_.workplace().monitor)
                                             : own_list(hamiltonian_));
  rotation_ = list_->origin.rotation;
  if (!list_->states.empty()) guess_ = list_;
  return std::cref(list_->determinants);
}

SpaceChoice Calculation::choose_strings(StateChoice& states) {
  const std::array electrons = hamiltonian_.input->system.electrons;
  if (!request_.beta_strings && electrons[kAlpha] != electrons[kBeta])
    throw InputError("there are {} alpha and {} beta electrons, so {} is needed too", electrons[kAlpha],
                     electrons[kBeta], Setting{"beta_strings"});
  space_name_ = "string product";
  StringProduct product{take_strings(std::move(*request_.alpha_strings), kAlpha, hamiltonian_), {}};
  product.beta = request_.beta_strings ? take_strings(std::move(*request_.beta_strings), kBeta, hamiltonian_)
                                       : product.alpha;
  // One of its determinants stands for all in the checks of a list.
  WaveFunction first{{StringList(product.alpha.orbitals()), StringList(product.beta.orbitals())},
                     {},
                     request_.origin_of_strings};
  first.determinants.alpha.push_back(product.alpha[0]);
  first.determinants.beta.push_back(product.beta[0]);
  rotation_ =
      take_list(std::move(first), ListUse::kSpace, "the space", hamiltonian_, run_.workplace().monitor)
          .origin.rotation;
  if (!is_full_ci(product, hamiltonian_.system, states)) return product;
  request_.irrep = states.irrep = states.irrep.value_or(kAllIrreps);
  return kFullCi;
}

void Calculation::take_guess() {
  if (request_.guess) {
    const auto* path = std::get_if<std::filesystem::path>(&*request_.guess);
    const std::string name = path != nullptr ? path->string() : "the guess";
    // The determinants of a guess start a selection, so it brings its orbitals.
    const ListUse use = request_.follows_guess ? ListUse::kFollowedGuess
                        : request_.goal        ? ListUse::kStart
                                               : ListUse::kGuess;
    const Workplace& workplace = run_.workplace();
    guess_.reset();
    if (path != nullptr && !request_.goal && workplace.placement != Placement::kHere)
      long_guess_ = open_long_guess(*path, use, hamiltonian_, workplace.monitor, rotation_);
    if (!long_guess_)
      guess_ = std::make_shared<WaveFunction>(
          take_list(std::move(*request_.guess), use, name, hamiltonian_, workplace.monitor, rotation_));
    const StatesInParts guess = long_guess_ ? *long_guess_ : in_parts(*guess_);
    if (guess.energies.empty()) throw InputError("{}: it has no coefficients to start from", name);
    if (!guess.origin.rotation.empty()) {
      if (space_name_ != sigmaq::space_name(kFullCi))
        throw InputError("{} is over other orbitals than the space that it is to join: give only one of them",
                         name);
      rotation_ = guess.origin.rotation;
    }
  }
  const std::size_t most_states = request_.all_roots() + 1;
  if (guess_ && guess_->states.size() > most_states) guess_->states.resize(most_states);
  if (long_guess_ && long_guess_->energies.size() > most_states) long_guess_->energies.resize(most_states);
}

MemoryUse Calculation::afterwards() const {
  MemoryUse use =
      output_ ? output_->memory_use()
              : MemoryUse{.keeps_wave_function = request_.returns_wave_function, .may_be_in_parts = true};
  // The library hands a copy of the determinants over.
  const double listed = 16.0 * words_for(problem_.shape.orbitals) + 8.0 * request_.all_roots();
  if (request_.returns_wave_function) use.for_a_determinant += listed;
  const bool must_name_irreps = mixes_irreps(rotation_, hamiltonian_.system.orbital_irreps);
  use.keeps_wave_function |= must_name_irreps;
  use.may_be_in_parts &= !must_name_irreps && !request_.returns_wave_function && !request_.goal;
  if (!density_files_) return use;
  const MemoryUse densities = density_files_->memory_use(problem_);
  return {true, std::max(use.for_a_determinant, densities.for_a_determinant), use.besides + densities.besides,
          use.may_be_in_parts && densities.may_be_in_parts};
}

MemoryPlan Calculation::memory_plan() const {
  const double for_reading = most_memory_used();
  MemoryPlan plan = plan_memory(problem_, run_.workplace(), afterwards());
  for (double* need : {&plan.least, &plan.least_without_disk, &plan.preferred})
    *need = std::max(*need, for_reading);
  return plan;
}

// The space that a solve would take, unless that is full CI, together with the guess.
WaveFunction Calculation::start_of_selection() {
  WaveFunction start = guess_ ? std::move(*std::exchange(guess_, nullptr)) : WaveFunction();
  if (problem_.is_full_ci()) return start;
  if (problem_.determinants() > double(request_.goal->most_determinants) && start.states.empty())
    throw InputError("the starting space has {:.0f} determinants, more than {}", problem_.determinants(),
                     Setting{"max_dets"});
  require_fit(problem_, memory_plan(), run_.workplace().resources);
  const Space space =
      problem_.changes_spin_projection() ? build_given_space(problem_) : build_space(problem_);
  if (start.states.empty()) start.determinants = {StringList(space.orbitals()), StringList(space.orbitals())};
  start = shift_spin_projection(std::move(start), problem_.given_alpha_electrons);
  fill_out(start, space, problem_.labels_in_use());
  return start;
}

Result Calculation::run_selection(const std::function<void(const SelectionStep&)>& show_step) {
  Selection selection = select(problem_.system, states_of(request_), *request_.goal, run_.workplace(),
                               {.most_iterations = std::uint32_t(request_.max_iterations),
                                .finds_occupations = request_.finds_occupations,
                                .keeps_index = density_files_ && request_.rdm->order == 2,
                                .afterwards = afterwards(),
                                .start = start_of_selection(),
                                .start_chooses_states = problem_.is_listed,
                                .follows_start = request_.follows_guess,
                                .checkpoint = request_.checkpoint,
                                .show_step = show_step});
  if (const SelectionOrbitals& orbitals = selection.history.orbitals; !orbitals.rotation.empty()) {
    rotation_ = followed_by(rotation_, orbitals.rotation);
    problem_.symmetry = with_labels(orbitals.labels);
  }
  return {std::move(selection.solution), std::move(selection.history)};
}

Result Calculation::run_solve() {
  require_fit(problem_, memory_plan(), run_.workplace().resources);
  return {solve(problem_, run_.workplace(),
                {.most_iterations = std::uint32_t(request_.max_iterations),
                 .guess = std::move(guess_),
                 .long_guess = std::move(long_guess_),
                 .follows_guess = request_.follows_guess,
                 .checkpoint = request_.checkpoint,
                 .afterwards = afterwards(),
                 .keeps_unconverged = request_.returns_wave_function,
                 .keeps_index = density_files_ && request_.rdm->order == 2,
                 .finds_occupations = request_.finds_occupations})};
}

// Orbitals that mix irreps have no labels for them.
void Calculation::name_irreps(Solution& solution) const {
  const std::vector<int>& given = hamiltonian_.system.orbital_irreps;
  if (!mixes_irreps(rotation_, given)) return;
  const std::vector<int> irreps = irreps_of_states(solution.wave_function, rotation_, given);
  for (std::size_t k = 0; k < irreps.size(); ++k) solution.states[k].irrep = irreps[k] + 1;
}

Result Calculation::run(const std::function<void(const SelectionStep&)>& show_step) {
  Result result = request_.goal ? run_selection(show_step) : run_solve();
  OrbitalOrigin& origin = result.solution.wave_function.origin;
  origin.rotation = rotation_;
  name_irreps(result.solution);
  if (request_.returns_wave_function) origin.input = fingerprint_of(hamiltonian_.system.integrals);
  result.seconds = run_.seconds();
  return result;
}

StatesInParts Calculation::states_of_result(const Result& result) const {
  const Solution& solution = result.solution;
  StatesInParts states = solution.logged ? in_parts(*solution.logged) : in_parts(solution.wave_function);
  states.origin.rotation = rotation_;
  return states;
}

void Calculation::write_wave_function(const Result& result) {
  if (output_) system_in_output_ = output_->write(states_of_result(result));
}

void Calculation::write_densities(Result& result) {
  if (!density_files_) return;
  const WaveFunction& states = result.solution.wave_function;
  const Workplace& workplace = run_.workplace();
  const LoopCheck stop_check([&] {
    if (workplace.monitor.stop_requested())
      throw Stopped("stopped by a signal, before all density matrices were written");
  });
  const Stopwatch clock;
  const bool has_turned_again = result.selection && !result.selection->orbitals.rotation.empty();
  const System solved = has_turned_again ? rotate(hamiltonian_.system, rotation_) : problem_.system;
  const auto write = [&](const auto& find) {
    density_files_->write(states_of_result(result), find, solved.integrals, system_in_output_, clock,
                          workplace.monitor);
  };
  const DensityRequest& wanted = request_.rdm.value();
  if (result.solution.logged) {
    LoggedDensities densities(*result.solution.logged, problem_, wanted.order, wanted.has_transitions,
                              workplace);
    return write([&](std::size_t bra, std::size_t ket) { return densities.packed(bra, ket); });
  }
  std::shared_ptr<const ListIndex> index = std::move(result.solution.costs.statistics.index.held);
  const bool has_space = !result.selection && !problem_.changes_spin_projection();
  WaveFunctionDensities densities =
      has_space ? WaveFunctionDensities(states, build_space(problem_), workplace, std::move(index))
                : WaveFunctionDensities(states, problem_.symmetry, workplace, std::move(index));
  write([&](std::size_t bra, std::size_t ket) { return densities.packed(bra, ket, wanted.order); });
}

}  // namespace sigmaq
