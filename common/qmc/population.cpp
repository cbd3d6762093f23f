#include "common/qmc/population.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace sigmaq::qmc {

Population::Population(std::shared_ptr<const Model> model, const Parameters& parameters, RandomStream random,
                       double time_step, std::span<const double> pooled)
    : model_(std::move(model)),
      parameters_(parameters),
      diffusion_{.steps = std::clamp(int(kLegTime / time_step), 4, kLongestLeg), .time_step = time_step},
      batch_(make_batch(*model_, random)),
      random_(key_word(random, UINT64_MAX)),
      energies_(parameters.walkers),
      weights_(parameters.walkers) {
  place_walkers(pooled);
  if (parameters.method == Method::kVmc) return;
  const double leg_time = diffusion_.steps * time_step;
  warm_legs_ += std::uint64_t(std::ceil(parameters.warm_up * (pooled.empty() ? 1 : 0.5) / leg_time));
  remembered_legs_ = std::size_t(std::ceil(parameters.weight_memory / leg_time));
}

Block Population::advance() {
  const Block block = parameters_.method == Method::kVmc || legs_ < kSettlingLegs ? sample() : diffuse();
  if (!std::isfinite(block.energy_squared))
    throw std::runtime_error(
        "a local energy is not a finite number; if the orbitals are localised on distant fragments, keep "
        "fewer determinants");
  return legs_++ < warm_legs_ ? Block{} : block;
}

void Population::place_walkers(std::span<const double> pooled) {
  const std::size_t size = model_->coordinates();
  if (pooled.size() % size != 0 || !std::ranges::all_of(pooled, [](double x) { return std::abs(x) < 2e6; }))
    throw std::runtime_error("the pooled walkers do not belong to this trial function");
  std::vector<std::size_t> order(pooled.size() / size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random_);
  positions_.reserve(parameters_.walkers * size);
  for (std::size_t w = 0; w < parameters_.walkers; ++w) {
    if (pooled.empty()) {
      for (const Sites& sites : model_->sites) place_electrons(sites, random_, positions_);
    } else {
      const auto walker = pooled.subspan(order[w % order.size()] * size, size);
      positions_.insert(positions_.end(), walker.begin(), walker.end());
    }
  }
}

// Calls move(first, count) with each batch of walkers loaded.
template <class Move>
Block Population::move_all(Move move) {
  const std::size_t size = model_->coordinates();
  Block block;
  for (std::size_t first = 0; first < parameters_.walkers; first += batch_->lanes()) {
    const std::size_t count = std::min(batch_->lanes(), parameters_.walkers - first);
    const auto walkers = std::span(positions_).subspan(first * size, count * size);
    batch_->load(walkers);
    block.add(move(first, count));
    batch_->store(walkers);
  }
  return block;
}

Block Population::sample() {
  const Block block = move_all([&](std::size_t first, std::size_t count) {
    if (legs_ + 1 >= kSettlingLegs)
      return batch_->sample(kLongestLeg, std::span(energies_).subspan(first, count));
    batch_->wander(kLongestLeg);
    return Block{};
  });
  if (block.samples != 0) diffusion_.reference_energy = block.energy / block.weight;
  return block;
}

// Reconfiguration throws the population's growth away, which would bias the energy by about 1/walkers. So
// the recent growth weighs each measurement instead.
Block Population::diffuse() {
  const Block leg = move_all([&](std::size_t first, std::size_t count) {
    return batch_->diffuse(diffusion_, std::span(energies_).subspan(first, count),
                           std::span(weights_).subspan(first, count));
  });
  Block block;
  block.add(leg, std::exp(carried_));

  const double mean_weight = std::reduce(weights_.begin(), weights_.end()) / double(weights_.size());
  growths_.push_back(std::log(mean_weight));
  carried_ += growths_.back();
  if (growths_.size() > remembered_legs_) {
    carried_ -= growths_.front();
    growths_.pop_front();
  }
  // A mean in which each leg counts by its number: it forgets the start, and then comes to rest.
  diffusion_.reference_energy +=
      (leg.energy / leg.weight - diffusion_.reference_energy) * 2 / double(legs_ - kSettlingLegs + 2);
  reconfigure(mean_weight);
  return block;
}

// A comb with evenly spaced teeth: each walker gets its weight in copies, rounded up or down.
void Population::reconfigure(double mean_weight) {
  const std::size_t size = model_->coordinates();
  const std::vector<double> positions = positions_;
  const std::vector<double> energies = energies_;
  const double offset = std::uniform_real_distribution<double>()(random_);
  std::size_t parent = 0;
  double covered = weights_[0];
  for (std::size_t w = 0; w < weights_.size(); ++w) {
    while (covered < (double(w) + offset) * mean_weight && parent + 1 < weights_.size())
      covered += weights_[++parent];
    std::copy_n(&positions[parent * size], size, &positions_[w * size]);
    energies_[w] = energies[parent];
  }
}

}  // namespace sigmaq::qmc
