#pragma once

#include <functional>
#include <optional>

#include "common/jobs/holders.h"
#include "common/sigma/row_costs.h"

// Who holds which rows. These are pure functions.
namespace sigmaq {

// An estimate of the bytes that one seat needs.
struct SeatMemory {
  double fixed = 0;     // whatever its rows
  double for_rows = 0;  // were it to hold all
  double vectors = 0;   // the part of `for_rows` that a kernel must leave free
  double basis = 0;     // the part of `vectors` that may go to disk
  int widest = 1;       // vectors in one product

  // The share of the rows that fits.
  double capacity(double memory) const { return std::clamp((memory - fixed) / for_rows, 0.0, 1.0); }
};

// A tight layout has the shortest basis, and counts on no index.
using MemoryNeed = std::function<SeatMemory(bool is_tight, int threads)>;

struct Applicant {
  Holder holder;
  HolderPace pace;

  // For that share of a product, all of which takes a thread of speed 1 `work` seconds.
  double seconds_for(double share, double work) const {
    return pace.delay + share * work / (pace.speed * holder.threads());
  }
};

struct Division {
  struct Member {
    Holder holder;
    double from = 0;           // as shares of the work
    std::vector<double> ends;  // of each of its seats

    double to() const { return ends.back(); }
  };

  std::vector<Member> members;
  bool is_tight = false;
  bool spills = false;  // this process keeps its own basis on disk
  double seconds = 0;   // for a product
};

// The quickest that fits the memory, or none. It leaves out those whose links would cost more than they gain.
std::optional<Division> divide_rows(const std::vector<Applicant>& applicants, const MemoryNeed& need,
                                    const RowCosts& costs, double work, bool may_spill);

// What those lack, for the log.
std::string describe_lack(const std::vector<Applicant>& applicants, const MemoryNeed& need);

// How far a solve has come.
struct Progress {
  std::uint64_t iterations = 0;
  double functions_of_roots = 0;        // which a move would have to send
  std::uint64_t unlogged_products = 0;  // those of a probe, which a move would have to repeat
};

// Moving the rows costs several products and the time to send the roots, so it must pay within the iterations
// that are likely to remain.
bool is_worth_moving(double present_seconds, double new_seconds, const Progress& progress);

}  // namespace sigmaq
