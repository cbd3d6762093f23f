#include "common/sigma/state_share.h"

#include <numeric>

#include "common/chemistry/folding.h"
#include "common/chemistry/space_builders.h"
#include "common/sigma/density_kernel.h"

namespace sigmaq {
namespace {

std::vector<std::uint64_t> column_starts(const Space& space) {
  std::vector<std::uint64_t> starts(space.strings[kBeta]->size() + 1);
  if (space.is_product) {
    std::iota(starts.begin(), starts.end(), 0);
    return starts;
  }
  for (std::uint32_t row = 0; row < space.rows(); ++row)
    for (const std::uint32_t beta : space.betas(row)) ++starts[beta + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

StringList some_of(const StringSet& strings, Interval ids) {
  StringList list(strings.list().orbitals());
  for (std::size_t id = ids.first; id < ids.last; ++id) list.push_back(strings[std::uint32_t(id)]);
  return list;
}

}  // namespace

StateShare::StateShare(const Space& part, const Space& unfolded, Share share, bool finds_spin,
                       bool finds_occupations)
    : unfolded_(unfolded), finds_occupations_(finds_occupations) {
  slabs_.push_back(slab_of(share.of(unfolded.row_start), {0, unfolded.strings[kBeta]->size()}));
  if (finds_occupations && part.sector.flip == 0)
    slabs_.push_back(slab_of({0, unfolded.rows()}, share.of(column_starts(unfolded))));
  if (finds_spin && share.from < share.to) raised_.emplace(unfolded, share);
}

StateShare::Slab StateShare::slab_of(Interval alphas, Interval betas) const {
  Slab slab{alphas, betas, unfolded_, {}};
  slab.space.is_product = slab.space.is_flip_closed = false;
  for (std::uint32_t row = 0; row < unfolded_.rows(); ++row) {
    Interval places;
    if (alphas.contains(row))
      places = {unfolded_.place_in_row(row, std::uint32_t(betas.first)),
                unfolded_.place_in_row(row, std::uint32_t(betas.last))};
    slab.space.beta_start[row] += places.first;
    slab.space.row_start[row + 1] = slab.space.row_start[row] + places.size();
  }
  slab.x.assign(slab.space.size(), 0.0);
  return slab;
}

void StateShare::add(const TrialVector& layer) {
  ++layers_;
  for (Slab& slab : slabs_)
    for_each_row_of(slab.space, {0, slab.x.size()}, [&](std::uint32_t row, Interval places) {
      const std::size_t first = slab.space.beta_start[row] - unfolded_.beta_start[row];
      layer.add_row(row, {first, first + places.size()}, &slab.x[slab.space.row_start[row]]);
    });
  if (!raised_) return;
  raised_->add([&](std::uint32_t row, Vector& spare) {
    spare.assign(unfolded_.betas(row).size(), 0.0);
    layer.add_row(row, {0, spare.size()}, spare.data());
    return spare.data();
  });
}

std::vector<double> StateShare::one_body_in(const Slab& slab, Spin spin) const {
  if (slab.x.empty()) return std::vector<double>(std::size_t(unfolded_.orbitals()) * unfolded_.orbitals());
  // A slab of a product is a product of fewer strings, which has a faster kernel.
  const Space space = !unfolded_.is_product
                          ? slab.space
                          : product_space(some_of(*unfolded_.strings[kAlpha], slab.alphas),
                                          some_of(*unfolded_.strings[kBeta], slab.betas), unfolded_.symmetry);
  const int label = unfolded_.sector.label;
  const StatePair state{{.bra_label = label, .ket_label = label, .is_symmetric = 1}, slab.x, slab.x};
  return one_body_matrices(*make_density_kernel(space, 1), space, state).one_body[spin];
}

std::array<std::vector<double>, 2> StateShare::one_body() const {
  if (!finds_occupations_) return {};
  std::vector<double> beta = one_body_in(slabs_.front(), kBeta);
  return {slabs_.size() == 1 ? beta : one_body_in(slabs_.back(), kAlpha), beta};
}

std::vector<KeyedFunction> StateShare::leading() const {
  const Slab& slab = slabs_.front();
  std::vector<KeyedFunction> found;
  for (const std::size_t place : leading_places(slab.x))
    found.push_back({slab.x[place], unfolded_.row_start[slab.alphas.first] + place});
  return found;
}

}  // namespace sigmaq
