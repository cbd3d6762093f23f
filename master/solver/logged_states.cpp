#include "master/solver/logged_states.h"

#include "common/chemistry/folding.h"

namespace sigmaq {
namespace {

// Some rows of the unfolded vector. Their mirror images lie in one run of each later row.
std::vector<double> unfolded_rows(const LoggedState& state, const Space& part, const Space& unfolded,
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
    state.vector->add_to(part.row_start[a] + places.first, state.sign, run);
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

void read_label(const Space& space, int label, const LoggedState* state, const StatesInParts::Visit& visit) {
  const Space unfolded = space.sector_of({label, 0});
  const bool lies_here = state != nullptr && state->sector.label == label;
  const Space part = lies_here ? space.sector_of(state->sector) : Space();
  for (const Interval rows : unfolded.split_rows({0, unfolded.rows()}, kRowsInTransit)) {
    DeterminantList list{StringList(space.orbitals()), StringList(space.orbitals())};
    for (auto row = std::uint32_t(rows.first); row < rows.last; ++row)
      for (const std::uint32_t beta : unfolded.betas(row)) {
        list.alpha.push_back(space.string(kAlpha, row));
        list.beta.push_back(space.string(kBeta, beta));
      }
    visit(list, lies_here ? unfolded_rows(*state, part, unfolded, rows)
                          : std::vector<double>(state != nullptr ? list.size() : 0));
  }
}

}  // namespace

StatesInParts read_in_parts(const Space& space, const std::vector<int>& labels,
                            std::vector<LoggedState> states) {
  StatesInParts parts{space.orbitals(), 0, {}, {}};
  for (const int label : labels) parts.determinants += space.sector_of({label, 0}).size();
  for (const LoggedState& state : states) parts.energies.push_back(state.energy);
  parts.read = [space, labels, states = std::move(states)](std::optional<std::size_t> k,
                                                           const StatesInParts::Visit& visit) {
    for (const int label : labels) read_label(space, label, k ? &states.at(*k) : nullptr, visit);
  };
  return parts;
}

}  // namespace sigmaq
