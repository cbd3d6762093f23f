#include "common/qmc/expansion.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "common/chemistry/string_table.h"
#include "common/support/errors.h"

namespace sigmaq::qmc {
namespace {

constexpr std::size_t kMostMinors = 4'000'000;
constexpr std::size_t kReferences = 4;

struct DistinctStrings {
  StringList strings;
  std::vector<double> weights;  // the norm of a string's coefficients, over that of all
  std::vector<std::uint32_t> of_determinant;
};

DistinctStrings distinct_strings(const StringList& list, const std::vector<double>& coefficients) {
  StringTable table(list.orbitals());
  std::vector<std::uint32_t> ids(list.size());
  std::vector<double> squares;
  for (std::size_t d = 0; d < list.size(); ++d) {
    ids[d] = table.insert(list[d]);
    squares.resize(table.size());
    squares[ids[d]] += coefficients[d] * coefficients[d];
  }
  std::vector<std::uint32_t> order(table.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t id) { return squares[id]; });
  DistinctStrings result{StringList(list.orbitals()), {}, {}};
  std::vector<std::uint32_t> rank(order.size());
  for (const std::uint32_t id : order) {
    rank[id] = result.strings.size();
    result.strings.push_back(table.strings()[id]);
    result.weights.push_back(std::sqrt(squares[id]));
  }
  for (const std::uint32_t id : ids) result.of_determinant.push_back(rank[id]);
  return result;
}

// The orbitals of `string` that `other` lacks.
std::vector<int> only_in(String string, String other) {
  std::vector<Word> rest(string.size());
  for (std::size_t w = 0; w < rest.size(); ++w) rest[w] = string[w] & ~other[w];
  return orbitals_of(rest);
}

// A minor is named by the string whose determinant it gives.
class MinorPlanner {
 public:
  // What the reference occupies past `orbitals` stands for blends.
  MinorPlanner(const DistinctStrings& distinct, const std::vector<int>& orbitals, String reference)
      : distinct_(distinct),
        reference_(reference),
        electrons_(electrons_in(reference)),
        minors_(distinct.strings.orbitals()),
        place_(distinct.strings.orbitals()) {
    for_each_orbital(reference_, [&](int p) { place_[p] = electrons_below(reference_, p); });
    for (std::uint32_t column = 0; column < orbitals.size(); ++column) {
      auto& side = occupies(reference_, orbitals[column]) ? table_.occupied : table_.empty;
      place_[orbitals[column]] = side.size();
      side.push_back(column);
    }
  }

  std::optional<MinorTable> plan() {
    if (!collect_minors()) return std::nullopt;
    assign_slots();
    table_.largest_entry = 1e6;
    for (std::uint32_t s = 0; s < distinct_.strings.size(); ++s) {
      table_.strings.push_back({slots_[s], sign_of(distinct_.strings[s])});
      if (sizes_[s] > 1)
        table_.largest_entry =
            std::min(table_.largest_entry, std::pow(1e10 / distinct_.weights[s], 1.0 / sizes_[s]));
    }
    return std::move(table_);
  }

 private:
  std::uint32_t entry_slot(int hole, int particle) const {
    return 1 + place_[particle] * electrons_ + place_[hole];
  }

  // The table of minors grows while it is read. Terms name minors by their number there, for now.
  bool collect_minors() {
    for (std::size_t s = 0; s < distinct_.strings.size(); ++s) minors_.insert(distinct_.strings[s]);
    for (std::size_t id = 0; id < minors_.size(); ++id) {
      if (minors_.size() > kMostMinors) return false;
      std::vector<Word> string(minors_.strings()[id].begin(), minors_.strings()[id].end());
      const std::vector<int> holes = only_in(reference_, string);
      const std::vector<int> particles = only_in(string, reference_);
      sizes_.push_back(holes.size());
      first_terms_.push_back(terms_.size());
      slots_.push_back(holes.size() == 1 ? entry_slot(holes[0], particles[0]) : 0);
      if (holes.size() < 2) continue;
      toggle(string, particles.back());
      for (std::size_t k = holes.size(); k-- > 0;) {
        toggle(string, holes[k]);
        terms_.push_back({entry_slot(holes[k], particles.back()), minors_.insert(string)});
        toggle(string, holes[k]);
      }
    }
    return true;
  }

  void assign_slots() {
    std::vector<bool> is_leaf(sizes_.size(), true);
    for (const MinorTable::Term& term : terms_) is_leaf[term.minor] = false;
    std::vector<std::uint32_t> order;
    for (std::uint32_t id = 0; id < sizes_.size(); ++id)
      if (sizes_[id] > 1) order.push_back(id);
    std::ranges::stable_sort(order, {},
                             [&](std::uint32_t id) { return std::pair(bool(is_leaf[id]), sizes_[id]); });
    table_.first_leaf = table_.slots = 1 + electrons_ * table_.empty.size();
    for (const std::uint32_t id : order) {
      auto& runs = is_leaf[id] ? table_.leaves : table_.inner;
      if (runs.empty() || runs.back().size != sizes_[id])
        runs.push_back({sizes_[id], table_.slots, 0, table_.terms.size()});
      ++runs.back().count;
      slots_[id] = table_.slots++;
      if (!is_leaf[id]) table_.first_leaf = table_.slots;
      for (const MinorTable::Term& term : std::span(terms_).subspan(first_terms_[id], sizes_[id]))
        table_.terms.push_back({term.entry, slots_[term.minor]});
    }
  }

  // A minor has each particle in the place of its hole, and a string has its orbitals in rising order.
  float sign_of(String string) const {
    int crossings = 0;
    for (const int hole : only_in(reference_, string)) crossings += electrons_below(reference_, hole);
    for (const int particle : only_in(string, reference_)) crossings += electrons_below(string, particle);
    return crossings % 2 == 0 ? 1 : -1;
  }

  const DistinctStrings& distinct_;
  String reference_;
  std::size_t electrons_;
  StringTable minors_;
  std::vector<std::uint32_t> place_;  // by orbital, among the occupied or the empty ones
  std::vector<std::uint32_t> sizes_;  // this and the next two by minor
  std::vector<std::uint32_t> slots_;
  std::vector<std::size_t> first_terms_;
  std::vector<MinorTable::Term> terms_;
  MinorTable table_;
};

std::optional<MinorTable> plan_with_blends(const DistinctStrings& own, const std::vector<int>& orbitals) {
  const int first_blend = own.strings.orbitals();
  const int electrons = electrons_in(own.strings[0]);
  DistinctStrings wide{StringList(first_blend + electrons, own.strings.size()), own.weights, {}};
  std::vector<Word> reference(wide.strings.words(), ~Word{0});
  for (std::size_t s = 0; s < own.strings.size(); ++s) {
    std::ranges::copy(own.strings[s], wide.strings[s].begin());
    for (std::size_t w = 0; w < reference.size(); ++w) reference[w] &= wide.strings[s][w];
  }
  for (int blend = first_blend; electrons_in(reference) < electrons; ++blend) toggle(reference, blend);
  return MinorPlanner(wide, orbitals, reference).plan();
}

SpinExpansion lay_out_spin(const DistinctStrings& own, const DistinctStrings& other,
                           const std::vector<double>& coefficients) {
  SpinExpansion expansion;
  std::vector<Word> any(own.strings.words());
  for (std::size_t w = 0; w < own.strings.bits().size(); ++w) any[w % any.size()] |= own.strings.bits()[w];
  expansion.orbitals = orbitals_of(any);
  for (std::size_t reference = 0; reference < std::min(kReferences, own.strings.size()); ++reference) {
    std::optional<MinorTable> table = MinorPlanner(own, expansion.orbitals, own.strings[reference]).plan();
    if (table)
      expansion.tables.push_back(std::move(*table));
    else if (reference == 0)
      throw InputError(
          "the {} distinct strings of one spin need more than {} minors: keep fewer determinants",
          own.strings.size(), kMostMinors);
  }
  expansion.blended_table = std::async(std::launch::deferred, plan_with_blends,
                                       DistinctStrings{own.strings, own.weights, {}}, expansion.orbitals);

  std::vector<std::size_t> order(coefficients.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t d) { return std::pair(own.of_determinant[d], other.of_determinant[d]); });
  expansion.start.resize(own.strings.size() + 1);
  for (const std::size_t d : order) {
    expansion.partners.push_back(other.of_determinant[d]);
    expansion.coefficients.push_back(coefficients[d]);
    expansion.start[own.of_determinant[d] + 1] = expansion.partners.size();
  }
  return expansion;
}

}  // namespace

std::array<SpinExpansion, 2> lay_out_expansion(const TrialFunction& trial) {
  std::vector<double> coefficients = trial.coefficients;
  const double norm = std::accumulate(coefficients.begin(), coefficients.end(), 0.0,
                                      [](double sum, double c) { return std::hypot(sum, c); });
  for (double& c : coefficients) c /= norm;
  const DistinctStrings alpha = distinct_strings(trial.determinants.alpha, coefficients);
  const DistinctStrings beta = distinct_strings(trial.determinants.beta, coefficients);
  return {lay_out_spin(alpha, beta, coefficients), lay_out_spin(beta, alpha, coefficients)};
}

}  // namespace sigmaq::qmc
