#pragma once

#include "common/device/code/folding_loops.h"
#include "common/simd/tile_products.h"

// Products of strings, where x is a matrix for each label. A sparse matrix acts along its columns, kLanes
// columns at a time, so that those stay in cache.
namespace sigmaq::device {

// The value of link k is values[k].
struct SparseMatrix {
  ListsIn<Link> links;
  In<double> values;
};

struct Densify {
  SparseMatrix matrix;
  Pointer<double> dense;  // zeros, by rows
  std::size_t columns;

  SIGMAQ_ANYWHERE void operator()(Index row) const {
    for (std::uint64_t k = matrix.links.start[row]; k < matrix.links.start[row + 1]; ++k)
      dense[row * columns + matrix.links.items[k].source] += matrix.values[k];
  }
};

struct Transpose {
  In<double> from;
  std::size_t rows;
  std::size_t columns;
  Pointer<double> to;

  SIGMAQ_ANYWHERE void operator()(Index row, Index column) const {
    to[column * rows + row] = from[row * columns + column];
  }
};

// sums += matrix × x, for the part of H that acts on one spin. A *line* is a string of the other spin.
struct MultiplyStrings {
  SparseMatrix matrix;
  In<double> x;  // by string and line
  std::size_t stride_of_x;
  Index lines;
  Pointer<double> sums;
  std::size_t stride_of_strings;
  std::size_t stride_of_lines;

  SIGMAQ_ANYWHERE void operator()(Index lane, Index target, Index tile) const {
    const Index line = tile * kLanes + lane;
    if (line >= lines) return;
    double sum = 0;
    for (std::uint64_t k = matrix.links.start[target]; k < matrix.links.start[target + 1]; ++k)
      sum += matrix.values[k] * x[matrix.links.items[k].source * stride_of_x + line];
    sums[target * stride_of_strings + line * stride_of_lines] += sum;
  }
};

// Between the spins, a lane is a *move*: a single excitation of a beta string.
SIGMAQ_ANYWHERE inline std::size_t place_in_tiles(Index move, Index row, std::size_t rows) {
  return (move / kLanes * rows + row) * kLanes + move % kLanes;
}

struct GatherMoves {
  In<Link> moves;
  In<double> x;
  std::size_t rows;
  std::size_t columns;
  Pointer<double> tiles;

  SIGMAQ_ANYWHERE void operator()(Index move, Index row) const {
    const Link link = moves[move];
    tiles[place_in_tiles(move, row, rows)] = with_sign(x[row * columns + link.source], link.value % 2 != 0);
  }
};

struct MultiplyMoves {
  In<Link> moves;
  Index move_count;
  ListsIn<Link> alpha_links;
  In<double> integrals;  // by alpha pair and beta pair
  std::size_t beta_pairs;
  In<double> tiles;
  std::size_t source_rows;
  Pointer<double> products;
  std::size_t target_rows;

  SIGMAQ_ANYWHERE void operator()(Index lane, Index row, Index tile) const {
    const Index move = tile * kLanes + lane;
    if (move >= move_count) return;
    const In<double> own_integrals = integrals + moves[move].value / 2;
    const In<double> own_x = tiles + place_in_tiles(move, 0, source_rows);
    double sum = 0;
    for (std::uint64_t k = alpha_links.start[row]; k < alpha_links.start[row + 1]; ++k) {
      const Link link = alpha_links.items[k];
      sum += with_sign(own_integrals[link.value / 2 * beta_pairs], link.value % 2 != 0) *
             own_x[std::size_t{link.source} * kLanes];
    }
    products[place_in_tiles(move, row, target_rows)] = sum;
  }
};

struct CollectMoves {
  ListsIn<Index> moves_of_string;
  In<double> products;
  std::size_t rows;
  Strings first;  // of the turns
  bool is_triangle;
  Pointer<double> sums;
  std::size_t columns;

  SIGMAQ_ANYWHERE void operator()(Index column, Index row) const {
    const double weight = is_triangle ? weight_in_triangle(first.alpha + row, first.beta + column) : 1;
    if (weight == 0) return;
    double sum = 0;
    for (std::uint64_t k = moves_of_string.start[column]; k < moves_of_string.start[column + 1]; ++k)
      sum += products[place_in_tiles(moves_of_string.items[k], row, rows)];
    sums[row * columns + column] += weight * sum;
  }
};

}  // namespace sigmaq::device
