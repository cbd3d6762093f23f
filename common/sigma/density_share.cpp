#include "common/sigma/density_share.h"

#include "common/chemistry/folding.h"
#include "common/simd/tile_products.h"

namespace sigmaq {

DensityShare::Slab::Slab(const Space& unfolded, Interval rows) : rows(rows) {
  x.assign(unfolded.row_start[rows.last] - unfolded.row_start[rows.first] + kRowPadding, 0.0);
}

void DensityShare::Slab::add(const Space& unfolded, const TrialVector& layer) {
  const Interval own{unfolded.row_start[rows.first], unfolded.row_start[rows.last]};
  if (own.empty()) return;
  for_each_row_of(unfolded, own, [&](std::uint32_t row, Interval places) {
    layer.add_row(row, places, &x[unfolded.row_start[row] - own.first]);
  });
}

DensityShare::DensityShare(const Space& space, const Transition& transition, int order, Share share)
    : space_(space),
      transition_(transition),
      bra_sector_(space.sector_of({transition.bra_label, 0})),
      ket_sector_(space.sector_of({transition.ket_label, 0})),
      bra_(bra_sector_, share.of(bra_sector_.row_start)) {
  if (transition.bra_label == transition.ket_label && transition.is_symmetric == 0)
    ket_.emplace(ket_sector_, bra_.rows);
  for (int electrons = 1; electrons <= order; ++electrons) {
    orders_.push_back({make_product_density(space, electrons), {space, electrons, transition}, {}});
    orders_.back().sums.assign(orders_.back().layout.size(), 0.0);
  }
}

void DensityShare::add_to_bra(const TrialVector& layer) {
  ++layers_;
  bra_.add(bra_sector_, layer);
}

void DensityShare::add_to_ket(const TrialVector& layer) {
  ++layers_;
  if (bra_.rows.empty()) return;
  if (ket_) ket_->add(ket_sector_, layer);
  for (const Interval rows :
       ket_sector_.split_rows({0, space_.rows()}, ket_sector_.size() / kKetBlocks + 1)) {
    Slab block(ket_sector_, rows);
    block.add(ket_sector_, layer);
    for (auto& [kernel, layout, sums] : orders_) {
      Vector table(sums.size());
      kernel->load(with_ket(block), layout);
      kernel->sum_shares({0, 1}, 1, table.size(), table.data());
      std::ranges::transform(sums, table, sums.begin(), std::plus());
    }
  }
}

std::vector<DensityTable> DensityShare::tables() && {
  std::vector<DensityTable> tables;
  tables.reserve(orders_.size());
  for (auto& [kernel, layout, sums] : orders_)
    tables.emplace_back(space_, int(tables.size()) + 1, with_ket(ket_ ? *ket_ : bra_), std::move(layout),
                        std::move(sums));
  return tables;
}

}  // namespace sigmaq
