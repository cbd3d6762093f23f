#include "master/resident/spot_checks.h"

#include <numeric>

#include "common/sigma/reference.h"
#include "common/support/stopwatch.h"
#include "master/davidson/search_space.h"

namespace sigmaq {

shard::Functions SpotChecks::choose_rows(std::size_t sector) {
  constexpr double kShareOfTime = 0.005;
  constexpr int kThoroughRows = 4;
  std::set<std::uint64_t> rows;
  const auto choose_among = [&](Interval seats) {
    if (const Interval own = crew_.rows_of(sector, seats); !own.empty())
      rows.insert(std::uniform_int_distribution<std::size_t>(own.first, own.last - 1)(random_));
  };
  const std::vector<Division::Member>& members = crew_.division().members;
  const bool has_time = seconds_spent_ < kShareOfTime * crew_.statistics().seconds();
  const std::size_t lucky = random_() % members.size();
  for (std::size_t m = 0; m < members.size(); ++m) {
    if (members[m].holder.is_own) continue;
    const Interval seats = crew_.seats_of(m);
    if (!proven_.contains(members[m].holder.id) || (has_time && m == lucky)) choose_among(seats);
    for (std::size_t seat = seats.first; is_thorough_ && seat < seats.last; ++seat)
      for (int k = 0; k < kThoroughRows; ++k) choose_among({seat, seat + 1});
  }
  return {rows.begin(), rows.end()};
}

void SpotChecks::verify(std::size_t sector, const Space& part, const Recipes& vectors,
                        const shard::Functions& rows, const Eigen::Ref<const Matrix>& sigma) {
  // The vectors have length 1 at most, so rounding stays far below this share of the largest element.
  constexpr double kRounding = 1e-12;
  const Stopwatch clock;
  std::size_t member = 0;
  for (Eigen::Index i = 0; i < sigma.rows(); ++i) {
    std::vector<std::size_t> columns;
    std::vector<double> elements;
    double largest = 1;
    for_each_coupling(integrals_, part, rows[i], [&](std::size_t column, double element) {
      columns.push_back(column);
      elements.push_back(element);
      largest = std::max(largest, std::abs(element));
    });
    Eigen::RowVectorXd by_entry(vectors.factors.rows());
    for (Eigen::Index k = 0; k < by_entry.size(); ++k)
      by_entry[k] = std::inner_product(elements.begin(), elements.end(),
                                       vectors.entries[k]->values_at(columns).begin(), 0.0);
    const Eigen::RowVectorXd expected = by_entry * vectors.factors;

    while (!crew_.rows_of(sector, crew_.seats_of(member)).contains(rows[i])) ++member;
    const Holder& holder = crew_.division().members[member].holder;
    const double scale = largest * std::max(1.0, vectors.factors.cwiseAbs().colwise().sum().maxCoeff());
    if (!((expected - sigma.row(i)).cwiseAbs().maxCoeff() <= kRounding * scale)) {
      if (holder.is_own) throw WrongProducts("a row of the master's own product is wrong");
      crew_.expel(holder);
    }
    // The first vectors are zero nearly everywhere, and a zero proves little.
    if (!expected.isZero(0)) proven_.insert(holder.id);
  }
  seconds_spent_ += clock.seconds();
}

}  // namespace sigmaq
