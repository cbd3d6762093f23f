#include "master/solver/logged_states.h"

#include <cmath>

#include "common/chemistry/folding.h"
#include "common/chemistry/spin.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

// Some rows of the unfolded vector. Their mirror images lie in one run of each later row.
std::vector<double> unfolded_rows(const LoggedStates::State& state, const Space& part, const Space& unfolded,
                                  Interval rows) {
  const std::size_t first = unfolded.row_start[rows.first];
  std::vector<double> x(unfolded.row_start[rows.last] - first);
  std::vector<double> run;
  const std::size_t last_row = part.sector.flip == 0 ? rows.last : part.rows();
  for (auto a = std::uint32_t(rows.first); a < last_row; ++a) {
    const auto betas = part.betas(a);
    const Interval places = rows.contains(a) ? Interval{0, betas.size()}
                                             : Interval{part.place_in_row(a, std::uint32_t(rows.first)),
                                                        part.place_in_row(a, std::uint32_t(rows.last))};
    run.assign(places.size(), 0.0);
    state.vector->add_to(part.row_start[a] + places.first, state.factor, run);
    for (std::size_t i = places.first; i < places.last; ++i) {
      const std::uint32_t b = betas[i];
      const double coefficient = weight_in_sector(part, {a, b}) * run[i - places.first];
      if (rows.contains(a)) x[unfolded.row_start[a] + i - first] = coefficient;
      if (part.sector.flip != 0 && b != a && rows.contains(b))
        x[unfolded.row_start[b] + unfolded.place_in_row(b, a) - first] = part.sector.flip * coefficient;
    }
  }
  return x;
}

void read_label(const Space& space, int label, std::span<const LoggedStates::State> states,
                const StatesInParts::Visit& visit) {
  const Space unfolded = space.sector_of({label, 0});
  std::map<Sector, Space> parts;
  for (const LoggedStates::State& state : states)
    if (state.sector.label == label) parts.try_emplace(state.sector, space.sector_of(state.sector));
  const std::size_t at_once = kRowsInTransit / std::max<std::size_t>(states.size(), 1);
  for (const Interval rows : unfolded.split_rows({0, unfolded.rows()}, at_once)) {
    WaveFunction some{{StringList(space.orbitals()), StringList(space.orbitals())}, {}};
    for (auto row = std::uint32_t(rows.first); row < rows.last; ++row)
      for (const std::uint32_t beta : unfolded.betas(row)) {
        some.determinants.alpha.push_back(space.string(kAlpha, row));
        some.determinants.beta.push_back(space.string(kBeta, beta));
      }
    if (some.determinants.size() == 0) continue;
    for (const LoggedStates::State& state : states)
      some.states.push_back({state.energy, state.sector.label == label
                                               ? unfolded_rows(state, parts.at(state.sector), unfolded, rows)
                                               : std::vector<double>(some.determinants.size())});
    visit(std::move(some));
  }
}

}  // namespace

LoggedStates shift_spin_projection(const LoggedStates& logged, const Space& target) {
  LoggedStates shifted{target, logged.labels, {}};
  for (const LoggedStates::State& state : logged.states) {
    const Space from = logged.space.sector_of(state.sector), to = target.sector_of(state.sector);
    const auto read_row = [&](std::uint32_t row) {
      Vector x(from.betas(row).size(), 0.0);
      state.vector->add_to(from.row_start[row], state.factor, x);
      return x;
    };
    double squares = 0;
    const Recipes written =
        write_to_log(state.vector->log(), to.size(), [&](std::size_t first, std::span<double> x) {
          shift_spin_projection(from, read_row, to, first, x);
          squares += dot(x, x);
        });
    shifted.states.push_back(
        {state.sector, state.energy, squares > 0 ? 1 / std::sqrt(squares) : 1, written.entries.front()});
  }
  return shifted;
}

StatesInParts in_parts(const LoggedStates& logged) {
  const Space& space = logged.space;
  StatesInParts parts{space.orbitals(), {space.electrons(kAlpha), space.electrons(kBeta)}};
  for (const int label : logged.labels) parts.determinants += space.sector_of({label, 0}).size();
  for (const LoggedStates::State& state : logged.states) parts.energies.push_back(state.energy);
  parts.read = [&logged](Interval states, const StatesInParts::Visit& visit) {
    for (const int label : logged.labels)
      read_label(logged.space, label, std::span(logged.states).subspan(states.first, states.size()), visit);
  };
  return parts;
}

}  // namespace sigmaq
