#include "common/formats/trexio_densities.h"

#include <numeric>

#include "common/formats/trexio_file.h"

namespace sigmaq {
namespace {

// TREXIO's [i, j, k, l] is <k† l† j i>. Only zeros are left out, and no permutation is implied. element(pq,
// rs) counts the orbitals as `places` lists them.
template <class Function, class Element>
void write_sparse_density(const TrexioFile& file, Function function, const std::vector<int>& places,
                          const Element& element) {
  constexpr std::size_t kBuffered = 1 << 20;
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::size_t written = 0;
  const auto flush = [&] {
    file.call(function, written, values.size(), indices.data(), values.data());
    written += values.size();
    indices.clear(), values.clear();
  };
  const std::size_t n = places.size();
  for (std::size_t pq = 0; pq < n * n; ++pq) {
    for (std::size_t rs = 0; rs < n * n; ++rs)
      if (const double value = element(pq, rs); value != 0) {
        indices.insert(indices.end(), {places[pq % n], places[rs % n], places[pq / n], places[rs / n]});
        values.push_back(value);
      }
    if (values.size() >= kBuffered) flush();
  }
  if (written + values.size() == 0) indices.resize(4), values.resize(1);  // an empty list cannot be written
  if (!values.empty()) flush();
}

void write_two_body_densities(const TrexioFile& file, const StoredDensities& densities) {
  // Empty orbitals add only zeros, and there may be too many for dense matrices.
  const ActiveSpace& all = densities.orbitals;
  std::vector<int> places = all.active;
  places.insert(places.end(), all.frozen.begin(), all.frozen.end());
  ActiveSpace occupied{int(places.size()), all.frozen, all.active};
  std::iota(occupied.active.begin(), occupied.active.end(), 0);
  std::iota(occupied.frozen.begin(), occupied.frozen.end(), int(all.active.size()));
  const DensityMatrices expanded =
      all.frozen.empty() ? DensityMatrices() : expand(densities.matrices, occupied);
  const auto& blocks = (all.frozen.empty() ? densities.matrices : expanded).two_body;

  const std::size_t pairs = places.size() * places.size();
  const auto up_up = [&](std::size_t pq, std::size_t rs) { return blocks[kAlphaAlpha][pq * pairs + rs]; };
  const auto down_down = [&](std::size_t pq, std::size_t rs) { return blocks[kBetaBeta][pq * pairs + rs]; };
  const auto up_down = [&](std::size_t pq, std::size_t rs) {
    return blocks[kAlphaBeta][pq * pairs + rs] + blocks[kAlphaBeta][rs * pairs + pq];
  };
  write_sparse_density(file, SIGMAQ_TREXIO(write_rdm_2e), places, [&](std::size_t pq, std::size_t rs) {
    return up_up(pq, rs) + down_down(pq, rs) + up_down(pq, rs);
  });
  if (!densities.by_spin) return;
  write_sparse_density(file, SIGMAQ_TREXIO(write_rdm_2e_upup), places, up_up);
  write_sparse_density(file, SIGMAQ_TREXIO(write_rdm_2e_dndn), places, down_down);
  write_sparse_density(file, SIGMAQ_TREXIO(write_rdm_2e_updn), places, up_down);
}

}  // namespace

void write_rdm_group(const TrexioFile& file, const StoredDensities& densities) {
  const DensityMatrices& active = densities.matrices;
  const DensityMatrices all =
      expand({active.orbitals, active.overlap, active.one_body, {}}, densities.orbitals);
  file.call(SIGMAQ_TREXIO(write_rdm_1e), all.one_body_total().data());
  if (densities.by_spin) {
    file.call(SIGMAQ_TREXIO(write_rdm_1e_up), all.one_body[kAlpha].data());
    file.call(SIGMAQ_TREXIO(write_rdm_1e_dn), all.one_body[kBeta].data());
  }
  if (active.order() == 2) write_two_body_densities(file, densities);
}

}  // namespace sigmaq
