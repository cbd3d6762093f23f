#include "common/selection/ranked_space.h"

#include <atomic>
#include <cmath>
#include <numeric>

#include "common/chemistry/buckets.h"

namespace sigmaq {
namespace {

void raise_to(float& largest, float value) {
  const std::atomic_ref shared(largest);
  for (float seen = shared.load(std::memory_order_relaxed);
       seen < value && !shared.compare_exchange_weak(seen, value);) {
  }
}

RankedRows rows_of(Spin spin, const PerturbedStates& states, std::span<const float> magnitudes,
                   const std::array<std::shared_ptr<const RankedStrings>, 2>& strings) {
  struct Placed {
    RankedRows::Source source;
    std::size_t determinant;
  };
  RankedRows side{spin, strings[spin], strings[1 - spin], {}, Vector(states.coefficients.size())};
  auto by_row = sorted_into_buckets<
      Placed>(magnitudes.size(), side.rows->size(), [&](Interval some, const auto& emit) {
    for_each_determinant(states.space, some, [&](std::size_t d, Determinant at) {
      const std::array ids{at.alpha, at.beta};
      emit(side.rows->rank_of_id[ids[spin]], {{side.columns->rank_of_id[ids[1 - spin]], magnitudes[d]}, d});
    });
  });
  const std::vector<std::uint64_t>& start = side.sources.start = std::move(by_row.start);
  LargeVector<Placed>& placed = by_row.items;
  side.sources.items.resize(placed.size());
  side.weights.resize(side.rows->size());
  const std::size_t count = states.energies.size();
  parallel_runs(side.rows->size(), 8, [&](std::size_t first, std::size_t last) {
    for (std::size_t row = first; row < last; ++row) {
      const auto sources = std::span(placed).subspan(start[row], start[row + 1] - start[row]);
      std::sort(sources.begin(), sources.end(),
                [](const Placed& a, const Placed& b) { return a.source.magnitude > b.source.magnitude; });
      for (const Placed& each : sources)
        side.weights[row] += double(each.source.magnitude) * each.source.magnitude;
    }
    for (std::size_t i = start[first]; i < start[last]; ++i) {
      side.sources.items[i] = placed[i].source;
      for (std::size_t k = 0; k < count; ++k)
        side.coefficients[i * count + k] = states.coefficients[placed[i].determinant * count + k];
    }
  });
  for (const double largest : side.rows->largest) side.largest_weights.push_back(largest * largest);
  return side;
}

}  // namespace

void fill_parities(String string, MutableString parities) {
  Word carry = 0;
  for (std::size_t w = 0; w < string.size(); ++w) {
    Word up_to = string[w];
    for (int shift = 1; shift < 64; shift *= 2) up_to ^= up_to << shift;
    parities[w] = up_to << 1 ^ carry;
    carry ^= -(up_to >> 63);
  }
}

RankedStrings::RankedStrings(const StringSet& set, std::span<const float> largest_by_id)
    : rank_of_id(set.size()),
      strings(set.list().orbitals()),
      parities(set.list().orbitals()),
      least_rank_bits(std::bit_ceil(std::size_t{8} * set.size()), 63),
      electron_count(set.electrons()) {
  std::vector<std::uint32_t> ids(set.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, std::greater(), [&](std::uint32_t id) { return largest_by_id[id]; });
  electrons_by_string.reserve(electron_count * ids.size());
  for (const std::uint32_t id : ids) {
    rank_of_id[id] = size();
    fill_parities(strings.push_back(set[id]), parities.push_empty());
    largest.push_back(largest_by_id[id]);
    const Key key = keys.emplace_back(key_of(set[id]));
    std::uint8_t& bits = least_rank_bits[key & (least_rank_bits.size() - 1)];
    bits = std::min(bits, std::uint8_t(std::bit_width(by_key.insert(key))));
    for_each_orbital(set[id], [&](int p) {
      electrons_by_string.push_back({remainders_by_key.insert(key ^ kOrbitalKeys[p]), std::uint32_t(p)});
    });
  }
  Removals removals{{}, remainders_by_key.size()};
  removals.of_string.items.reserve(electrons_by_string.size());
  for (std::uint32_t string = 0; string < size(); ++string) {
    for (std::uint32_t below = 0; const auto [remainder, orbital] : electrons(string))
      removals.of_string.items.push_back({remainder, 2 * orbital + below++ % 2});
    removals.of_string.close_list();
  }
  parents = removals.parents();
}

std::vector<RankedRows> rank_rows(const PerturbedStates& states) {
  const Space& space = states.space;
  const std::size_t count = states.energies.size();
  LargeVector<float> magnitudes(space.size());
  std::array largest{std::vector<float>(space.strings[kAlpha]->size()),
                     std::vector<float>(space.strings[kBeta]->size())};
  for_each_determinant(space, [&](std::size_t d, Determinant at) {
    magnitudes[d] = 0;
    for (std::size_t k = 0; k < count; ++k)
      magnitudes[d] = std::max(magnitudes[d], float(std::abs(states.coefficients[d * count + k])));
    raise_to(largest[kAlpha][at.alpha], magnitudes[d]);
    raise_to(largest[kBeta][at.beta], magnitudes[d]);
  });
  std::vector<RankedRows> sides(states.is_mirrored ? 1 : 2);
  std::array<std::shared_ptr<const RankedStrings>, 2> strings;
  parallel_for(sides.size(), [&](std::size_t spin) {
    strings[spin] = std::make_shared<const RankedStrings>(*space.strings[spin], largest[spin]);
  });
  if (states.is_mirrored) strings[kBeta] = strings[kAlpha];
  for (std::size_t spin = 0; spin < sides.size(); ++spin)
    sides[spin] = rows_of(Spin(spin), states, magnitudes, strings);
  return sides;
}

}  // namespace sigmaq
