#include "master/davidson/root_search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

#include "common/support/parallel.h"
#include "master/davidson/davidson.h"
#include "master/davidson/probe.h"
#include "master/davidson/search_sizes.h"

namespace sigmaq {
namespace {

const ProbeState kNoEarlyProbe{.steps = 1};

// A root of the model, on the model's rows, with a little of every higher one. If the model misjudges one of
// those badly, that state then keeps the residual up until it has been found.
Eigen::VectorXd blurred_root(const Eigenpairs& model, Eigen::Index root, std::minstd_rand& random) {
  constexpr double kBlur = 0.01;
  Eigen::VectorXd mix = Eigen::VectorXd::Unit(model.values.size(), root);
  for (Eigen::Index k = root + 1; k < mix.size(); ++k) {
    const double amplitude =
        kBlur * (1 + double(random()) / std::minstd_rand::max()) / std::sqrt(double(k - root));
    mix[k] = random() > std::minstd_rand::max() / 2 ? amplitude : -amplitude;
  }
  return model.vectors * mix;
}

}  // namespace

// Near the limit of double precision a residual stops falling, whatever the tolerance asks.
class StallWatch {
 public:
  bool has_stalled(double residual) {
    constexpr double kNearTheLimit = 1e-9;
    constexpr double kGain = 0.9;
    constexpr int kPatience = 60;
    if (residual < kNearTheLimit && residual >= kGain * best_) return ++steps_without_gain_ >= kPatience;
    best_ = residual;
    steps_without_gain_ = 0;
    return false;
  }

 private:
  double best_ = HUGE_VAL;
  int steps_without_gain_ = 0;
};

struct RootSearch::Sector {
  VectorSpace* vectors = nullptr;
  Block guesses;
  Model model;
  Eigenpairs model_roots;  // once they are found, its matrix is dropped
  StallWatch stall_watch;
  // These hold long vectors, so they exist only while the sector is worked on.
  std::unique_ptr<Preconditioner> preconditioner;
  std::unique_ptr<Davidson> davidson;
  std::unique_ptr<Probe> probe;

  void close() {
    probe.reset();
    davidson.reset();
    preconditioner.reset();
  }
};

RootSearch::RootSearch(std::vector<SearchSector> sectors, SearchSettings settings, SearchState saved)
    : settings_(std::move(settings)),
      state_(std::move(saved)),
      outlines_(sectors.size()),
      sectors_(sectors.size()) {
  state_.sectors.resize(sectors.size());
  const auto outline = [&](std::size_t s) {
    Sector& sector = sectors_[s];
    sector.vectors = sectors[s].vectors;
    const std::size_t size = sector.vectors->size();
    sector.model = sector.vectors->model(model_size(double(size), settings_.roots));
    const bool is_exact = sector.model.rows.size() == size;
    if (state_.sectors[s].steps == 0 && !is_exact) sector.guesses = std::move(sectors[s].guesses);
    if (Matrix& matrix = sector.model.matrix; matrix.rows() > kLargestSmallMatrix)
      sector.model_roots = is_exact ? lowest_eigenpairs_of(std::exchange(matrix, {}),
                                                           Eigen::Index(std::min(size, settings_.roots + 1)))
                                    : eigenpairs_of(std::exchange(matrix, {}));
    const Eigen::VectorXd values =
        sector.model.matrix.size() == 0 ? sector.model_roots.values : eigenvalues_of(sector.model.matrix);
    outlines_[s] = {.model_values = {values.begin(), values.end()},
                    .is_exact = is_exact,
                    .most_roots = std::min(sectors[s].most_roots, size),
                    .has_guesses = !sector.guesses.empty()};
  };
  // A large model has all threads to itself.
  const bool are_large = model_size(0, settings_.roots) > kLargestSmallMatrix;
  parallel_runs(sectors.size(), are_large ? sectors.size() : 1, [&](std::size_t first, std::size_t last) {
    for (std::size_t s = first; s < last; ++s) outline(s);
  });
  for (const SearchSector& sector : sectors) given_.push_back({sector.vectors, sector.most_roots});
}

RootSearch::~RootSearch() = default;

Situation RootSearch::situation(double tolerance) const {
  return {outlines_, state_.sectors, settings_.roots, tolerance, !settings_.follows_guesses};
}

RootSearch::Sector& RootSearch::opened(std::size_t s) {
  Sector& sector = sectors_[s];
  if (sector.preconditioner) return sector;
  if (sector.model.matrix.size() != 0)
    sector.model_roots = eigenpairs_of(std::exchange(sector.model.matrix, {}));
  sector.preconditioner =
      std::make_unique<Preconditioner>(*sector.vectors, sector.model.rows, sector.model_roots);
  sector.davidson = std::make_unique<Davidson>(*sector.vectors, *sector.preconditioner, state_.sectors[s]);
  sector.probe = std::make_unique<Probe>(*sector.vectors, *sector.preconditioner, state_.sectors[s]);
  return sector;
}

RootSearch::Outcome RootSearch::converge(double tolerance, const std::function<void()>& after_step) {
  for (std::size_t s = 0; s < sectors_.size(); ++s)
    if (const Subspace& subspace = state_.sectors[s].subspace;
        subspace.images.size() != subspace.basis.size())
      revive(s);
  while (true) {
    const Action action = next_action(situation(tolerance));
    if (const auto* work = std::get_if<Improve>(&action)) {
      if (state_.sectors[work->sector].steps >= settings_.most_steps) return Outcome::kOutOfSteps;
      consider_early_probe(*work, tolerance);
      if (!improve(*work)) return Outcome::kStalled;
      after_step();
    } else if (const auto* guard = std::get_if<AddGuard>(&action)) {
      if (state_.sectors[guard->sector].steps >= settings_.most_steps) return Outcome::kOutOfSteps;
      add_guard(*guard);
      after_step();
    } else if (const auto* probing = std::get_if<AdvanceProbe>(&action)) {
      if (state_.sectors[probing->sector].probe.steps >= settings_.most_steps) return Outcome::kOutOfSteps;
      advance_probe(probing->sector);
      after_step();
    } else if (const auto* idle = std::get_if<SetAside>(&action)) {
      const bool may_have_locked =
          idle->kept_roots != 0 && !state_.sectors[idle->sector].subspace.is_set_aside;
      if (!may_have_locked || !opened(idle->sector).davidson->unlock_roots()) set_aside(*idle);
    } else if (const auto* ending = std::get_if<EndProbe>(&action)) {
      end_probe(*ending);
    } else if (!begin_next_probe(tolerance)) {
      return Outcome::kConverged;
    }
  }
}

void RootSearch::revive(std::size_t s) {
  SectorState& state = state_.sectors[s];
  Subspace saved = std::exchange(state.subspace, {});
  state.values.clear();
  take_davidson_step(s, {}, std::move(saved.basis),
                     outlines_[s].is_exact ? kExactLayers : settings_.layers_of_guesses);
  if (saved.is_set_aside) set_aside({s, state.values.size()});
}

// Returns whether there is any progress.
bool RootSearch::improve(const Improve& work) {
  const std::size_t followed = state_.sectors[work.sector].values.size();
  const SectorOutline& outline = outlines_[work.sector];
  const int layers = outline.is_exact ? kExactLayers : outline.has_guesses ? settings_.layers_of_guesses : 1;
  const std::size_t multiplied = take_davidson_step(work.sector, work.active, start_vectors(work), layers);
  if (multiplied == 0 && state_.sectors[work.sector].values.size() == followed) return false;
  return !sectors_[work.sector].stall_watch.has_stalled(work.residual);
}

std::size_t RootSearch::take_davidson_step(std::size_t s, std::vector<int> active, Block starts, int layers) {
  Sector& sector = opened(s);
  SectorState& state = state_.sectors[s];
  const std::size_t limit = basis_limit(state.values.size() + starts.size(), settings_.is_memory_tight,
                                        double(sector.vectors->size()));
  Block passenger = state.probe.is_early() ? sector.probe->next_trial() : Block();
  auto [multiplied, image] = sector.davidson->advance(
      {std::move(active), std::move(starts), layers, limit, settings_.checks_products, passenger});
  if (!passenger.empty()) take_finding(s, std::move(passenger), std::move(image));
  const std::vector<double>& model_values = outlines_[s].model_values;
  for (std::size_t k = 0; k < std::min(state.values.size(), model_values.size()); ++k)
    state.drop = std::max(state.drop, model_values[k] - state.values[k]);
  state_.products += multiplied;
  ++state_.iterations;
  ++state.steps;
  return multiplied;
}

Block RootSearch::start_vectors(const Improve& work) {
  // A guess may be any state. It stands in only for a root of the model that it holds this much of.
  constexpr double kMostly = 0.6;
  Sector& sector = opened(work.sector);
  SectorOutline& outline = outlines_[work.sector];
  const SectorState& state = state_.sectors[work.sector];
  Block guesses = std::exchange(sector.guesses, {});
  outline.has_guesses = false;
  if (settings_.follows_guesses && !guesses.empty()) return guesses;

  const Rows& rows = sector.model.rows;
  const Eigenpairs& model = sector.preconditioner->model_roots();
  const Matrix guessed = sector.vectors->gather(guesses, rows);
  const Eigen::ArrayXd squares = sector.vectors->inner_products(guesses, guesses).diagonal();
  const std::size_t count =
      std::max(work.new_roots, std::min({guesses.size(), settings_.roots, outline.most_roots}));
  std::minstd_rand random(state.steps + 1);
  Matrix starts(rows.size(), count);
  Eigen::Index started = 0;
  for (auto root = std::ssize(state.values); root < Eigen::Index(state.values.size() + count); ++root) {
    const Eigen::VectorXd start =
        outline.is_exact ? model.vectors.col(root) : blurred_root(model, root, random);
    if (!(((guessed.transpose() * start).array().square() / squares).sum() >= kMostly))
      starts.col(started++) = start;
  }
  return std::move(guesses) + sector.vectors->scatter(rows, starts.leftCols(started));
}

void RootSearch::add_guard(const AddGuard& action) {
  Sector& sector = opened(action.sector);
  SectorState& state = state_.sectors[action.sector];
  const Eigenpairs& model = sector.preconditioner->model_roots();
  Block guard = sector.vectors->scatter(
      sector.model.rows, model.vectors * random_amplitudes(model.values, action.reach, state_.products));
  take_davidson_step(action.sector, action.active, std::move(guard), 1);
  state.probe = action.probe;
}

void RootSearch::set_aside(const SetAside& action) {
  SectorState& state = state_.sectors[action.sector];
  sectors_[action.sector].close();
  if (action.kept_roots == 0)
    state.subspace = {};
  else
    SearchSpace(*sectors_[action.sector].vectors, state.subspace).restart(Eigen::Index(action.kept_roots), 0);
  state.subspace.is_set_aside = true;
  state.values.resize(action.kept_roots);
  state.residuals.resize(action.kept_roots);
}

// The highest model value that can matter, or infinity if the models cannot be trusted to tell.
double RootSearch::trusted_reach(bool has_converged) {
  const double reach = reach_of_models(situation());
  if (std::isinf(reach)) return reach;
  const Root lowest = roots().front();
  const std::pair leader{lowest.sector, state_.sectors[lowest.sector].leader.row};
  if (!trust_.contains(leader)) trust_[leader] = settings_.judge_models(leader.first, leader.second);
  const ModelTrust trust = trust_[leader];
  double lowest_model = HUGE_VAL;
  for (const SectorOutline& outline : outlines_)
    lowest_model = std::min(lowest_model, outline.model_values.front());
  if (lowest.value > trust.expected_value || reach > lowest_model + trust.range) return HUGE_VAL;
  // A row that no product has reached belongs to a piece of H that is not coupled to the starts at all.
  for (std::size_t s = 0; s < sectors_.size() && has_converged; ++s) {
    const Block& images = state_.sectors[s].subspace.images;
    if (!images.empty() && !outlines_[s].is_exact && sectors_[s].vectors->share_an_empty_row(images))
      return HUGE_VAL;
  }
  return reach;
}

void RootSearch::consider_early_probe(const Improve& work, double tolerance) {
  if (!settings_.shares_passes || !may_probe_early(work, situation(tolerance))) return;
  const double reach = trusted_reach(false);
  const std::optional<ProbeState> probe = probe_for(work.sector, situation(tolerance), reach);
  state_.sectors[work.sector].probe = probe.value_or(kNoEarlyProbe);
  if (!probe) return;
  const Sector& sector = opened(work.sector);
  sector.probe->begin(reach, state_.products);
  sector.probe->lift_roots_of(*sector.davidson);
}

// Returns whether any sector needs one.
bool RootSearch::begin_next_probe(double tolerance) {
  if (!next_probe(situation(), HUGE_VAL)) return false;
  const double reach = trusted_reach(true);
  const std::optional<BeginProbe> next = next_probe(situation(tolerance), reach);
  if (!next) return false;
  state_.sectors[next->sector].probe = next->probe;
  opened(next->sector).probe->begin(reach, state_.products);
  return true;
}

void RootSearch::advance_probe(std::size_t s) {
  Block trial = opened(s).probe->next_trial();
  Block image = sectors_[s].vectors->multiply(trial);
  ++state_.iterations;
  take_finding(s, std::move(trial), std::move(image));
}

void RootSearch::take_finding(std::size_t s, Block trial, Block image) {
  Probe& probe = *sectors_[s].probe;
  ProbeState& state = state_.sectors[s].probe;
  const Probe::Finding finding = probe.advance(std::move(trial), std::move(image), settings_.checks_products);
  ++state_.products;
  if (finding == Probe::Finding::kNoneYet) return;
  if (state.is_early()) {
    // Its sector is clear once the roots have converged. A low direction may be due to their errors, so it is
    // left to a later probe.
    probe.take_direction();
    if (finding == Probe::Finding::kLowDirection) state = kNoEarlyProbe;
  } else if (finding == Probe::Finding::kNothingLower) {
    end_probe({s, true});
  } else {
    take_davidson_step(s, {}, {probe.take_direction()}, 1);
  }
}

void RootSearch::end_probe(const EndProbe& action) {
  SectorState& state = state_.sectors[action.sector];
  if (action.is_clear) state.cleared = state.probe.depth;
  if (!action.is_clear && state.probe.steps != 0) state.has_hidden_a_root = true;
  state.probe = {};
  if (state.subspace.is_set_aside || state.values.empty()) sectors_[action.sector].close();
}

std::vector<Root> lowest_roots(const SearchState& search, const std::vector<SearchSector>& sectors,
                               std::size_t count) {
  std::vector<Root> roots;
  for (std::size_t s = 0; s < search.sectors.size(); ++s) {
    const SectorState& state = search.sectors[s];
    for (std::size_t k = 0; k < std::min(state.values.size(), sectors[s].most_roots); ++k)
      roots.push_back({s, int(k), state.values[k], state.residuals[k]});
  }
  std::ranges::stable_sort(roots, {}, &Root::value);
  roots.resize(std::min(roots.size(), count));
  return roots;
}

std::vector<Root> RootSearch::roots() const { return lowest_roots(state_, given_, settings_.roots); }

std::pair<VectorHandle, VectorHandle> RootSearch::vector_and_image(const Root& root) {
  const SectorState& state = state_.sectors[root.sector];
  if (!state.subspace.is_set_aside) set_aside({root.sector, state.values.size()});
  return {state.subspace.basis[root.index], state.subspace.images[root.index]};
}

}  // namespace sigmaq
