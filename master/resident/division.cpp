#include "master/resident/division.h"

#include <fmt/format.h>

#include <cmath>

namespace sigmaq {
namespace {

SeatMemory need_of(const Holder& holder, const Resources& seat, const MemoryNeed& need, const Division& way) {
  SeatMemory memory = need(way.is_tight, seat.threads);
  if (way.spills && holder.is_own) memory.for_rows -= memory.basis;
  return memory;
}

// Gives each seat in turn what it can multiply in `way.seconds`, and can hold. Returns whether that is all.
bool fill_seats(Division& way, const std::vector<Applicant>& applicants, const MemoryNeed& need,
                const RowCosts& costs, double work) {
  way.members.clear();
  double end = 0;
  for (const auto& [holder, pace] : applicants) {
    Division::Member member{holder, end, {}};
    for (const Resources& seat : holder.seats) {
      const double in_time = std::max(0.0, way.seconds - pace.delay) * pace.speed * seat.threads / work;
      const double capacity = need_of(holder, seat, need, way).capacity(double(seat.memory));
      if (capacity > 0)
        end =
            std::max(end, std::min(end + in_time, costs.work_before(costs.functions_before(end) + capacity)));
      member.ends.push_back(end);
    }
    if (end > member.from) way.members.push_back(std::move(member));
  }
  return end >= 1;
}

std::optional<Division> quickest(Division way, const std::vector<Applicant>& applicants,
                                 const MemoryNeed& need, const RowCosts& costs, double work) {
  constexpr double kPrecision = 1e-6;
  double enough = 0;
  for (const Applicant& applicant : applicants)
    enough = std::max(enough, 2 * applicant.seconds_for(applicant.holder.threads(), work));
  way.seconds = enough;
  if (!fill_seats(way, applicants, need, costs, work)) return std::nullopt;
  for (double too_little = 0; enough - too_little > kPrecision * enough;) {
    way.seconds = (too_little + enough) / 2;
    (fill_seats(way, applicants, need, costs, work) ? enough : too_little) = way.seconds;
  }
  way.seconds = enough;
  fill_seats(way, applicants, need, costs, work);
  return way;
}

}  // namespace

std::optional<Division> divide_rows(const std::vector<Applicant>& applicants, const MemoryNeed& need,
                                    const RowCosts& costs, double work, bool may_spill) {
  // A short basis takes about this many times the iterations.
  constexpr double kCostOfTightness = 1.2;
  const auto tight = quickest({.members = {}, .is_tight = true}, applicants, need, costs, work);
  if (!tight)
    return may_spill
               ? quickest({.members = {}, .is_tight = true, .spills = true}, applicants, need, costs, work)
               : std::nullopt;
  const auto roomy = quickest({}, applicants, need, costs, work);
  return roomy && roomy->seconds <= kCostOfTightness * tight->seconds ? roomy : tight;
}

std::string describe_lack(const std::vector<Applicant>& applicants, const MemoryNeed& need) {
  double held = 0;
  int threads = 1;
  for (const Applicant& applicant : applicants)
    for (const Resources& seat : applicant.holder.seats) {
      held += need(true, seat.threads).capacity(double(seat.memory));
      threads = std::max(threads, seat.threads);
    }
  const SeatMemory least = need(true, threads);
  return fmt::format(
      "waiting for more slaves: those here can hold {:.0f}% of the rows. The rest needs {} of memory, over "
      "nodes "
      "that each have {} besides",
      std::floor(100 * held), format_bytes((1 - held) * least.for_rows), format_bytes(least.fixed));
}

bool is_worth_moving(double present_seconds, double new_seconds, const Progress& progress) {
  constexpr double kProductsToMove = 4;
  constexpr double kLeastToCome = 10;
  constexpr double kLeastGain = 1.12;  // less is within the noise of the timings
  // For the master to combine a function of a root from its log, and to send it.
  constexpr double kSecondsToSend = 1e-8;
  const double to_come = std::max(kLeastToCome, double(progress.iterations));
  const double cost = (kProductsToMove + double(progress.unlogged_products)) * new_seconds +
                      kSecondsToSend * progress.functions_of_roots;
  return present_seconds > kLeastGain * new_seconds && to_come * (present_seconds - new_seconds) > cost;
}

}  // namespace sigmaq
