#pragma once

#include <random>
#include <set>

#include "common/chemistry/integrals.h"
#include "master/resident/crew.h"

namespace sigmaq {

// Recomputes single rows of products from the log, by the Slater-Condon rules. A group's first products are
// always checked, and later ones as often as a small share of the time allows.
class SpotChecks {
 public:
  // The arguments must outlive it.
  SpotChecks(const Integrals& integrals, Crew& crew) : integrals_(integrals), crew_(crew) {}

  // From now on every product is checked on every seat.
  void be_thorough() { is_thorough_ = true; }

  // For the next product in a sector.
  shard::Functions choose_rows(std::size_t sector);

  // `sigma` has those rows of H × `vectors`. A group that has one wrong is expelled.
  void verify(std::size_t sector, const Space& part, const Recipes& vectors, const shard::Functions& rows,
              const Eigen::Ref<const Matrix>& sigma);

 private:
  const Integrals& integrals_;
  Crew& crew_;
  std::set<HolderId> proven_;
  bool is_thorough_ = false;
  double seconds_spent_ = 0;
  std::minstd_rand random_;
};

}  // namespace sigmaq
