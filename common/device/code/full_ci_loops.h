#pragma once

#include "common/device/code/folding_loops.h"

// The part of a full CI between the spins. A group is an alpha and a beta remainder, each a string less one
// electron. All groups of one alpha remainder and one label have the same integrals, so they are one matrix
// product. Its *slots* are the pairs of an alpha hole and a beta orbital that the point group allows.
// In a shell that is more than half full, electrons and holes trade places; see full_ci_remainders.h.
namespace sigmaq::device {

// An empty orbital of an alpha remainder, and the row that filling it gives.
struct Hole {
  Index row;
  Index row_start;
  std::uint8_t orbital;
  std::uint8_t label;         // of the orbital
  std::uint8_t column_label;  // of the row's beta strings
  bool is_odd : 1;
  bool is_target : 1;
};

// The first slot of a hole, among those that are read and those that get sums.
struct alignas(4) Slots {
  std::uint16_t source;
  std::uint16_t target;
};

// An electron of a beta string, and what remains without it.
struct alignas(8) Electron {
  Index remainder;     // among those of its label
  std::uint8_t label;  // of the remainder
  std::uint8_t rank;   // of the orbital, among those of its label
  bool is_odd;
};

// The matrices of a batch for the beta remainders of one label.
struct LabelBlock {
  Index first_remainder;
  Index remainders;  // as many as the batch needs
  Index stride;      // of the slots
  Index sources;     // slots, padded to the most of the batch
  Index targets;
  std::size_t start_of_products;
};

// Some alpha remainders of one label.
struct RemainderBatch {
  In<Index> numbers;
  In<Hole> holes;
  In<Slots> slots;  // by remainder, label and hole; one more hole marks the end
  Index hole_count;
  Index labels;
  Index label;  // of the remainders, combined with that of the sector

  SIGMAQ_ANYWHERE Hole hole(Index k, Index h) const { return holes[std::size_t{k} * hole_count + h]; }
  SIGMAQ_ANYWHERE In<Slots> slots_of(Index k, Index beta_label) const {
    return slots + (std::size_t{k} * labels + beta_label) * (hole_count + 1);
  }
};

struct OrbitalsByLabel {
  In<Index> start;
  In<Index> orbitals;
  Index count;
};

// A turn is a beta orbital of a source, a pair of holes and a remainder. Padding must be zero beforehand.
struct FillWeights {
  RemainderBatch batch;
  Index beta_label;
  LabelBlock block;
  OrbitalsByLabel beta;
  In<double> integrals;  // all (pq|rs)
  Pointer<double> weights;

  SIGMAQ_ANYWHERE void operator()(Index rank, Index holes, Index k) const {
    const Index to = holes / batch.hole_count, from = holes % batch.hole_count;
    const Hole target = batch.hole(k, to), source = batch.hole(k, from);
    const Index of_source = batch.label ^ beta_label ^ source.label;
    if (!target.is_target || beta.start[of_source] + rank >= beta.start[of_source + 1]) return;
    const Index of_target = batch.label ^ beta_label ^ target.label;
    const In<Slots> slots = batch.slots_of(k, beta_label);
    const std::size_t n = beta.count;
    const In<double> own = integrals + ((target.orbital * n + source.orbital) * n * n +
                                        beta.orbitals[beta.start[of_source] + rank]);
    std::size_t place =
        (std::size_t{k} * block.targets + slots[to].target) * block.sources + slots[from].source + rank;
    for (Index r = beta.start[of_target]; r < beta.start[of_target + 1]; ++r, place += block.sources)
      weights[place] = with_sign(own[beta.orbitals[r] * n], target.is_odd != source.is_odd);
  }
};

// A turn is a beta remainder, a hole and an alpha remainder. The hole after the last clears the padding.
struct GatherSlots {
  static constexpr Index kOccupied = ~Index{0};

  RemainderBatch batch;
  Index beta_label;
  LabelBlock block;
  OrbitalsByLabel beta;
  // By orbital in that order, and beta remainder: twice the column that adding it gives, plus 1 if odd.
  In<Index> columns;
  std::size_t beta_remainders;
  bool is_triangle;
  In<double> x;
  Pointer<double> gathered;

  SIGMAQ_ANYWHERE void operator()(Index l, Index h, Index k) const {
    const Index first_slot = batch.slots_of(k, beta_label)[h].source;
    Pointer<double> next = gathered + ((std::size_t{k} * block.sources + first_slot) * block.stride + l);
    if (h == batch.hole_count) {
      for (std::size_t slot = 0; first_slot + slot < block.sources; ++slot) next[slot * block.stride] = 0;
      return;
    }
    const Hole hole = batch.hole(k, h);
    const Index remainder = block.first_remainder + l, label = batch.label ^ beta_label ^ hole.label;
    const double weight = is_triangle ? weight_in_triangle(batch.numbers[k], remainder) : 1;
    const In<double> row = x + hole.row_start;
    const Index first = beta.start[label], count = beta.start[label + 1] - first;
    for (std::size_t s = 0; s < count; ++s) {
      const Index column = columns[(first + s) * beta_remainders + remainder];
      next[s * block.stride] = column == kOccupied ? 0 : with_sign(weight * row[column / 2], column % 2 != 0);
    }
  }
};

// A turn is a column, a hole and an alpha remainder.
struct CollectSlots {
  RemainderBatch batch;
  In<LabelBlock> blocks;
  In<Index> first_strings;  // by label
  In<Electron> electrons;   // by electron and beta string
  Index electron_count;
  std::size_t beta_strings;
  bool is_triangle;
  In<double> products;
  Pointer<double> sums;

  SIGMAQ_ANYWHERE void operator()(Index column, Index h, Index k) const {
    const Hole hole = batch.hole(k, h);
    const Index string = first_strings[hole.column_label] + column;
    if (!hole.is_target || string >= first_strings[hole.column_label + 1]) return;
    const double weight = is_triangle ? weight_in_triangle(hole.row, string) : 1;
    if (weight == 0) return;
    double sum = 0;
    for (Index e = 0; e < electron_count; ++e) {
      const Electron electron = electrons[e * beta_strings + string];
      const LabelBlock& block = blocks[electron.label];
      if (electron.remainder >= block.remainders) continue;
      const std::size_t slot =
          std::size_t{k} * block.targets + batch.slots_of(k, electron.label)[h].target + electron.rank;
      sum += with_sign(products[block.start_of_products + slot * block.stride + electron.remainder],
                       electron.is_odd);
    }
    if (sum != 0) add_to(sums[std::size_t{hole.row_start} + column], weight * sum);
  }
};

}  // namespace sigmaq::device
