#include "master/selection/sampling.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace sigmaq {
namespace {

constexpr std::size_t kFirstStratum = 8;
constexpr std::size_t kPilotItems = 3;
constexpr std::size_t kFewestItems = 6;
// Without enough items in all, the error bar is itself too uncertain.
constexpr double kFewestInAll = 200;

// The pilot decides how the sample is shared out, and then counts only for itself. Otherwise a stratum whose
// first items happen to be small would be sampled less, and the sum would come out too small.
struct Stratum {
  std::span<std::uint32_t> items;  // in random order, less the pilot
  double share = 0;                // of the sample
  std::size_t taken = 0;
  std::vector<double> values{};

  double mean(std::size_t k, std::size_t sums) const {
    double total = 0;
    for (std::size_t i = 0; i < taken; ++i) total += values[i * sums + k];
    return taken == 0 ? 0 : total / double(taken);
  }

  double variance(std::size_t k, std::size_t sums) const {
    const double centre = mean(k, sums);
    double squares = 0;
    for (std::size_t i = 0; i < taken; ++i) squares += std::pow(values[i * sums + k] - centre, 2);
    return taken < 2 ? 0 : squares / double(taken - 1);
  }

  // Of the stratum's total, for each unit of variance of its items.
  double magnification(std::size_t count) const {
    const auto size = double(items.size());
    return count >= items.size() ? 0 : size * (size - double(count)) / double(count);
  }

  std::size_t count_for(double effort) const {
    return std::size_t(
        std::min(double(items.size()), std::max(double(kFewestItems), std::ceil(effort * share))));
  }
};

// The standard's shuffle differs between libraries, and a seed should not.
std::vector<Stratum> stratify(std::span<std::uint32_t> items, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Stratum> strata;
  for (std::size_t size = kFirstStratum; !items.empty(); size *= 2) {
    const std::span<std::uint32_t> own = items.first(std::min(size, items.size()));
    for (std::size_t i = own.size(); i > 1; --i) std::swap(own[i - 1], own[random() % i]);
    strata.push_back({own});
    items = items.subspan(own.size());
  }
  return strata;
}

// Returns the mean cost of the new items in each stratum.
std::vector<double> extend(std::vector<Stratum>& strata, std::size_t sums, const auto& count_of,
                           const auto& measure) {
  std::vector<std::uint32_t> items;
  for (const Stratum& stratum : strata)
    for (std::size_t i = stratum.taken; i < count_of(stratum); ++i) items.push_back(stratum.items[i]);
  const Measured measured = items.empty() ? Measured() : measure(items);
  std::vector<double> costs;
  for (std::size_t next = 0; Stratum & stratum : strata) {
    const std::size_t added = count_of(stratum) - stratum.taken;
    costs.push_back(0);
    for (; stratum.taken < count_of(stratum); ++stratum.taken, ++next) {
      costs.back() += measured.costs[next] / double(added);
      for (std::size_t k = 0; k < sums; ++k) stratum.values.push_back(measured.values[next * sums + k]);
    }
  }
  return costs;
}

// Neyman's allocation, and the effort at which it should reach the errors, with some to spare.
double plan_sample(std::vector<Stratum>& strata, std::span<const double> costs,
                   std::span<const double> wanted_errors) {
  const std::size_t sums = wanted_errors.size();
  std::vector<double> spreads;
  double all_shares = 0;
  for (Stratum& stratum : strata) {
    double spread = 1e-100;
    // So few items may well look more alike than the stratum is.
    for (std::size_t k = 0; k < sums; ++k)
      spread =
          std::max(spread, std::hypot(std::sqrt(stratum.variance(k, sums)), 0.2 * stratum.mean(k, sums)) /
                               wanted_errors[k]);
    stratum.items = stratum.items.subspan(stratum.taken);
    stratum.share = double(stratum.items.size()) * spread / std::sqrt(costs[spreads.size()] + 1000);
    all_shares += stratum.share;
    spreads.push_back(spread);
  }
  const auto variance_at = [&](double effort) {
    double variance = 0;
    for (std::size_t h = 0; h < strata.size(); ++h)
      variance += spreads[h] * spreads[h] * strata[h].magnification(strata[h].count_for(effort));
    return variance;
  };
  double effort = kFewestInAll / std::max(all_shares, 1e-100);
  while (variance_at(effort) > 0.8) effort *= 1.1;
  return effort;
}

}  // namespace

std::vector<EnergyEstimate> sample_sums(
    std::vector<std::uint32_t> items, std::span<const double> wanted_errors, std::uint64_t seed,
    const std::function<Measured(const std::vector<std::uint32_t>&)>& measure) {
  const std::size_t sums = wanted_errors.size();
  std::vector<Stratum> strata = stratify(items, seed);
  const std::vector<double> costs = extend(
      strata, sums, [](const Stratum& stratum) { return std::min(kPilotItems, stratum.items.size()); },
      measure);
  double effort = plan_sample(strata, costs, wanted_errors);
  std::vector<EnergyEstimate> pilot(sums);
  for (Stratum& stratum : strata) {
    for (std::size_t i = 0; i < stratum.values.size(); ++i) pilot[i % sums].value += stratum.values[i];
    stratum.values.clear();
    stratum.taken = 0;
  }
  while (true) {
    extend(
        strata, sums, [&](const Stratum& stratum) { return stratum.count_for(effort); }, measure);
    std::vector<EnergyEstimate> estimates = pilot;
    double excess = 0;
    for (std::size_t k = 0; k < sums; ++k) {
      for (const Stratum& stratum : strata) {
        estimates[k].value += double(stratum.items.size()) * stratum.mean(k, sums);
        estimates[k].error = std::hypot(
            estimates[k].error, std::sqrt(stratum.magnification(stratum.taken) * stratum.variance(k, sums)));
      }
      excess = std::max(excess, estimates[k].error / wanted_errors[k]);
    }
    if (excess <= 1) return estimates;
    effort *= std::clamp(excess * excess, 1.3, 4.0);
  }
}

}  // namespace sigmaq
