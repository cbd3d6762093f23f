#pragma once

#include <numbers>
#include <span>
#include <vector>

#include "common/chemistry/space.h"
#include "common/support/parallel.h"

namespace sigmaq {

// The weight of determinant (a, b) in its function of the sector.
inline double weight_in_sector(const Space& part, Determinant determinant) {
  return part.sector.flip == 0 || determinant.alpha == determinant.beta ? 1 : std::numbers::sqrt2 / 2;
}

// Calls visit(row, places in it), on all threads, for each row that holds some of the functions.
template <class Visit>
void for_each_row_of(const Space& part, Interval functions, const Visit& visit) {
  const auto runs = part.split_rows(part.rows_holding(functions), 1 << 14);
  parallel_for(runs.size(), [&](std::size_t run) {
    for (auto row = std::uint32_t(runs[run].first); row < runs[run].last; ++row) {
      const std::size_t first = part.row_start[row];
      const Interval own = functions.within({first, part.row_start[row + 1]});
      if (!own.empty()) visit(row, Interval{own.first - first, own.last - first});
    }
  });
}

// A determinant of a function: its place among the unfolded ones, and its weight.
struct Term {
  std::size_t place;
  double weight;
};

// Calls visit(function, terms), on all threads, for each function in `rows` of `part`. `unfolded` is the same
// sector with flip = 0, and places count from its rows' `row_start`.
template <class Visit>
void for_each_function(const Space& part, const Space& unfolded, std::span<const std::uint64_t> row_start,
                       Interval rows, const Visit& visit) {
  const std::size_t size = part.row_start[rows.last] - part.row_start[rows.first];
  const auto runs = part.split_rows(rows, std::max<std::size_t>(size / (4 * omp_get_max_threads()), 1 << 14));
  parallel_for(runs.size(), [&](std::size_t run) {
    // As a rises, (b, a) moves along row b, so each row is searched once.
    std::vector<std::uint32_t> mirror(part.sector.flip == 0 ? 0 : runs[run].last, kNoString);
    for (auto a = std::uint32_t(runs[run].first); a < runs[run].last; ++a) {
      std::size_t function = part.row_start[a];
      std::size_t place = row_start[a];
      for (const std::uint32_t b : part.betas(a)) {
        const double weight = weight_in_sector(part, {a, b});
        if (part.sector.flip == 0 || a == b) {
          visit(function++, std::array{Term{place++, weight}});
          continue;
        }
        if (mirror[b] == kNoString) mirror[b] = std::uint32_t(unfolded.place_in_row(b, a));
        visit(function++,
              std::array{Term{place++, weight}, Term{row_start[b] + mirror[b]++, part.sector.flip * weight}});
      }
    }
  });
}

// Calls visit(function, place, weight) for each term of each function.
template <class Visit>
void for_each_unfolded(const Space& part, const Space& unfolded, std::span<const std::uint64_t> row_start,
                       const Visit& visit) {
  for_each_function(part, unfolded, row_start, {0, part.rows()},
                    [&](std::size_t function, const auto& terms) {
                      for (const Term& term : terms) visit(function, term.place, term.weight);
                    });
}

// The coefficients of the determinants of `unfolded`, from those of the functions of `part`.
inline Vector unfold(const Space& part, const Space& unfolded, std::span<const double> x) {
  Vector result(unfolded.size());
  if (part.sector.flip < 0) std::fill(result.begin(), result.end(), 0.0);
  for_each_unfolded(
      part, unfolded, unfolded.row_start,
      [&](std::size_t function, std::size_t place, double weight) { result[place] = weight * x[function]; });
  return result;
}

}  // namespace sigmaq
