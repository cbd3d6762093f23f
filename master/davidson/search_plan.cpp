#include "master/davidson/search_plan.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "master/davidson/search_sizes.h"

namespace sigmaq {
namespace {

// A guard state is settled once it lies so many residuals above the last wanted root; a lower state then has
// an amplitude in it of less than the inverse. One that is to clear its sector starts with about 1 / √n of
// each of n roots of the model, or with as much of a lower state as of the one that a probe has found.
constexpr double kResidualsToSettle = 1;
constexpr double kResidualsForEachModelRoot = 100;
constexpr double kResidualsAfterAProbe = 1000;

// By this residual a root has done most of its falling.
constexpr double kRoughResidual = 0.05;

// Models flatter states of high spin, and miss those of many configurations. They are trusted only if one
// function holds this much of the lowest root.
constexpr double kLeadingWeight = 0.5;

// A model's root may fall twice as far as any has, and this many hartree more.
constexpr double kExtraReach = 0.05;
// It may always fall this far: a model that holds all of one root may lack a leading configuration of
// another.
constexpr double kLeastReach = 0.25;

bool has_become_guard(const ProbeState& probe) {
  return probe.depth != ProbeDepth::kNone && probe.vectors.empty();
}

// A probe that would begin now.
ProbeState probe_at(double level, ProbeDepth depth, const SectorState& state, double tolerance) {
  // A converged root may still fall by its squared residual over the gap to the next state.
  constexpr double kSmallGap = 0.01;
  const double slack = kDegenerate + tolerance * tolerance / kSmallGap;
  const auto count_below = [&](double bound) {
    return std::uint32_t(std::ranges::count_if(state.values, [&](double value) { return value < bound; }));
  };
  return {.depth = depth,
          .level = level,
          .roots_below = count_below(level - slack),
          .roots_not_above = count_below(level + slack),
          .residuals_to_settle = kResidualsAfterAProbe};
}

// Its guard state has ended above its level, or at a state that only ties with it.
bool has_found_nothing(const SectorState& state, double tolerance) {
  const ProbeState now = probe_at(state.probe.level, state.probe.depth, state, tolerance);
  return now.roots_not_above <= state.probe.roots_not_above || now.roots_below <= state.probe.roots_below;
}

Improve work_in(std::size_t sector, const Situation& situation, const Ranking& ranking) {
  const SectorState& state = situation.states[sector];
  const std::size_t wanted = ranking.wanted[sector];
  const double margin =
      state.probe.depth != ProbeDepth::kNone ? state.probe.residuals_to_settle : kResidualsToSettle;
  Improve work{.sector = sector, .new_roots = wanted - std::min(wanted, state.values.size())};
  for (std::size_t k = 0; k < state.values.size(); ++k) {
    const bool is_settled = k >= wanted && state.values[k] - margin * state.residuals[k] > ranking.level;
    if (state.residuals[k] <= situation.tolerance || is_settled) continue;
    work.active.push_back(int(k));
    work.residual = std::max(work.residual, state.residuals[k]);
  }
  // Guesses go first: they may lower the level so far that no model's root need be started.
  if (work.new_roots != 0) work.residual = std::numeric_limits<double>::max();
  if (situation.outlines[sector].has_guesses) work.residual = HUGE_VAL;
  return work;
}

// Whether a sector may hold a root that is not followed, and that no probe of that depth has ruled out.
bool may_hide_root(std::size_t sector, const Situation& situation, ProbeDepth depth) {
  const SectorOutline& outline = situation.outlines[sector];
  const SectorState& state = situation.states[sector];
  return !outline.is_exact && state.cleared < depth && state.values.size() < outline.most_roots;
}

double first_unknown(std::size_t sector, const Situation& situation) {
  return situation.outlines[sector].model_values[situation.states[sector].values.size()];
}

std::optional<AddGuard> guard_for(const Improve& work, const Situation& situation, const Ranking& ranking) {
  const std::size_t sector = work.sector;
  const SectorState& state = situation.states[sector];
  if (situation.roots == 1 || !situation.looks_for_missed_roots || state.probe.depth != ProbeDepth::kNone ||
      !may_hide_root(sector, situation, ProbeDepth::kNearModel))
    return std::nullopt;
  if (state.values.size() > most_followed(situation.roots)) return std::nullopt;
  const double reach = reach_of_models(situation);
  const auto in_reach = std::ranges::count_if(situation.outlines[sector].model_values,
                                              [&](double value) { return value < reach; });
  const auto unknown = in_reach - std::ptrdiff_t(ranking.wanted[sector]);
  if (std::isinf(reach) || unknown <= 0) return std::nullopt;
  AddGuard guard{sector, work.active, reach,
                 probe_at(ranking.level, ProbeDepth::kNearModel, state, situation.tolerance)};
  guard.probe.residuals_to_settle = kResidualsForEachModelRoot * std::sqrt(double(unknown));
  return guard;
}

// One converged root beyond the wanted ones speeds up the probe that is still to come.
std::size_t roots_worth_keeping(const SectorState& state, std::size_t wanted, double tolerance) {
  const bool keeps_guard = state.cleared == ProbeDepth::kNone && state.values.size() > wanted &&
                           state.residuals[wanted] <= tolerance;
  return wanted + (keeps_guard ? 1 : 0);
}

}  // namespace

Ranking rank_roots(const Situation& situation) {
  std::vector<std::pair<double, std::size_t>> bounds;
  for (std::size_t sector = 0; sector < situation.states.size(); ++sector) {
    const SectorOutline& outline = situation.outlines[sector];
    const std::vector<double>& values = situation.states[sector].values;
    // Of two equal roots, the one that is followed stays wanted.
    for (std::size_t k = 0; k < std::min(outline.most_roots, situation.roots); ++k)
      bounds.emplace_back(k < values.size() ? values[k] : outline.model_values[k] + kDegenerate, sector);
  }
  std::ranges::sort(bounds);
  Ranking ranking{std::vector<std::size_t>(situation.states.size()), HUGE_VAL};
  if (bounds.size() >= situation.roots) {
    bounds.resize(situation.roots);
    ranking.level = bounds.back().first;
  }
  for (const auto& [value, sector] : bounds) ++ranking.wanted[sector];
  return ranking;
}

Action next_action(const Situation& situation) {
  const Ranking ranking = rank_roots(situation);
  Improve most_urgent;
  for (std::size_t sector = 0; sector < situation.states.size(); ++sector) {
    const SectorState& state = situation.states[sector];
    const std::size_t wanted = ranking.wanted[sector];
    Improve work = work_in(sector, situation, ranking);
    const bool is_idle = work.residual == 0;
    if (!state.probe.vectors.empty() && (is_idle || !state.probe.is_early())) return AdvanceProbe{sector};
    const bool only_polishes =
        !is_idle && work.residual < kRoughResidual && std::size_t(work.active.back()) < wanted;
    if (has_become_guard(state.probe) && (is_idle || (only_polishes && state.probe.steps == 0)))
      return EndProbe{sector, has_found_nothing(state, situation.tolerance)};
    const std::size_t kept = roots_worth_keeping(state, wanted, situation.tolerance);
    if (is_idle && (state.values.size() > kept || (kept != 0 && !state.subspace.is_set_aside)))
      return SetAside{sector, kept};
    if (work.residual > most_urgent.residual) most_urgent = std::move(work);
  }
  if (most_urgent.residual == 0) return AllConverged{};
  if (most_urgent.residual < kRoughResidual)
    if (const std::optional<AddGuard> guard = guard_for(most_urgent, situation, ranking)) return *guard;
  return most_urgent;
}

double reach_of_models(const Situation& situation) {
  const auto lowest_value = [](const SectorState& state) {
    return state.values.empty() ? HUGE_VAL : state.values.front();
  };
  const Leader& lowest = std::ranges::min_element(situation.states, {}, lowest_value)->leader;
  if (lowest.weight < kLeadingWeight) return HUGE_VAL;
  const double drop = std::ranges::max_element(situation.states, {}, &SectorState::drop)->drop;
  return rank_roots(situation).level + std::max(2 * drop + kExtraReach, kLeastReach);
}

bool may_probe_early(const Improve& work, const Situation& situation) {
  const SectorState& state = situation.states[work.sector];
  return work.residual < kRoughResidual && state.probe.depth == ProbeDepth::kNone && state.probe.steps == 0 &&
         state.values.size() == rank_roots(situation).wanted[work.sector] &&
         probe_for(work.sector, situation, HUGE_VAL);
}

std::optional<ProbeState> probe_for(std::size_t sector, const Situation& situation, double reach) {
  const ProbeDepth depth = std::isinf(reach) ? ProbeDepth::kEveryRow : ProbeDepth::kNearModel;
  if (!situation.looks_for_missed_roots || !may_hide_root(sector, situation, depth) ||
      first_unknown(sector, situation) >= reach)
    return std::nullopt;
  return probe_at(rank_roots(situation).level, depth, situation.states[sector], situation.tolerance);
}

std::optional<BeginProbe> next_probe(const Situation& situation, double reach) {
  std::optional<BeginProbe> next;
  for (std::size_t sector = 0; sector < situation.states.size(); ++sector) {
    const std::optional<ProbeState> probe = probe_for(sector, situation, reach);
    // The likeliest sector goes first, because what it finds lowers the level for the others.
    if (probe && (!next || first_unknown(sector, situation) < first_unknown(next->sector, situation)))
      next = {sector, *probe};
  }
  return next;
}

}  // namespace sigmaq
