#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "master/davidson/search_state.h"

// What a search for the lowest roots does next. These functions look at no vector and change nothing.
namespace sigmaq {

// Energies closer than this many hartree count as equal.
constexpr double kDegenerate = 1e-7;

// What is known of a sector before any product.
struct SectorOutline {
  std::vector<double> model_values{};  // rising; each is an upper bound of the true root
  bool is_exact = false;               // the model covers the whole sector
  std::size_t most_roots = SIZE_MAX;
  bool has_guesses = false;  // that are still to be tried
};

struct Situation {
  std::span<const SectorOutline> outlines;
  std::span<const SectorState> states;
  std::size_t roots = 1;
  double tolerance = 0;
  bool looks_for_missed_roots = true;
};

// The lowest roots by what is known so far: those that are followed, and beyond them the models'.
struct Ranking {
  std::vector<std::size_t> wanted;  // by sector, how many of them it holds
  double level = 0;                 // the highest of them; infinite if there are too few. It only ever falls
};

Ranking rank_roots(const Situation& situation);

// A Davidson step. A guard state is a root that is followed without being wanted, because it may yet fall.
struct Improve {
  std::size_t sector = 0;
  std::vector<int> active{};
  std::size_t new_roots = 0;  // to start from the model's
  double residual = 0;        // the largest of the active roots'; huge if there is something to start
};

// Cuts a sector's basis down to its first roots, to save memory.
struct SetAside {
  std::size_t sector = 0;
  std::size_t kept_roots = 0;
};

// With several roots, a sector that is still converging looks for missed ones at once, by a guard state that
// is a random mix of the model's roots up to `reach`. Its products share their passes over H with the others.
struct AddGuard {
  std::size_t sector = 0;
  std::vector<int> active{};  // the roots that are improved in the same step
  double reach = 0;
  ProbeState probe{};
};

struct AdvanceProbe {
  std::size_t sector = 0;
};

// A probe has become a guard state, and that has settled. It ends at the lowest state that it holds, so the
// sector is clear unless that was a missed one.
struct EndProbe {
  std::size_t sector = 0;
  bool is_clear = false;
};

struct AllConverged {};

using Action = std::variant<Improve, AddGuard, SetAside, AdvanceProbe, EndProbe, AllConverged>;

Action next_action(const Situation& situation);

// The highest value from which a model's root may still fall below the last wanted one. It is infinite if no
// function leads the lowest root.
double reach_of_models(const Situation& situation);

struct BeginProbe {
  std::size_t sector = 0;
  ProbeState probe{};
};

// Whether the roots of that step are settled enough for a probe to share their passes over H.
bool may_probe_early(const Improve& work, const Situation& situation);

// The probe that a sector needs, if it may hide a lower state. With a finite `reach` the models are trusted,
// and a sector whose unknown roots all lie beyond it needs none.
std::optional<ProbeState> probe_for(std::size_t sector, const Situation& situation, double reach);

// Once all has converged: the next sector that needs one.
std::optional<BeginProbe> next_probe(const Situation& situation, double reach);

}  // namespace sigmaq
