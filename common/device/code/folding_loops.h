#pragma once

#include "common/device/code/vector_loops.h"

// Between the functions of a sector and its determinants, on which the kernels work. Those hold `width`
// vectors side by side.
namespace sigmaq::device {

// The numbers of a determinant's strings.
struct Strings {
  Index alpha;
  Index beta;
};

// The places of a function's determinant and of its mirror image, which may be the same.
struct Mirrored {
  Index own;
  Index mirror;
};

struct Folding {
  In<Mirrored> places;  // null if flip is 0
  int flip;
};

// In a folded sector, a kernel computes one of two terms that are each other's mirror images. This is the
// weight of the term between two strings, or between two remainders.
SIGMAQ_ANYWHERE inline double weight_in_triangle(Index alpha, Index beta) {
  if (alpha == beta) return 0.5;
  return beta < alpha ? 1 : 0;
}

struct Unfold {
  Folding folding;
  Numbers vector;
  Pointer<double> x;
  std::size_t width;

  SIGMAQ_ANYWHERE void operator()(Index function) const {
    const double value = vector[function];
    const Mirrored places = folding.flip == 0 ? Mirrored{function, function} : folding.places[function];
    if (places.own == places.mirror) {
      x[places.own * width] = value;
      return;
    }
    x[places.own * width] = value * (kUnmirroredFactor / 2);
    x[places.mirror * width] = value * (kUnmirroredFactor / 2) * folding.flip;
  }
};

// A turn is one of the functions from `first`.
struct Fold {
  Folding folding;
  Index first;
  In<double> sums;
  std::size_t width;
  In<double> diagonal;  // null if the sums hold it
  Numbers vector;
  Pointer<double> sigma;

  SIGMAQ_ANYWHERE void operator()(Index i) const {
    double value = diagonal.is_null() ? 0 : diagonal[i] * vector[first + i];
    if (folding.flip == 0) {
      value += sums[(first + i) * width];
    } else if (const Mirrored places = folding.places[first + i]; places.own == places.mirror) {
      value += 2 * sums[places.own * width];
    } else {
      value += kUnmirroredFactor * (sums[places.own * width] + folding.flip * sums[places.mirror * width]);
    }
    sigma[i] = value;
  }
};

// Marks the determinants of the functions from `first`.
struct MarkTargets {
  Folding folding;
  Index first;
  Pointer<std::uint8_t> is_target;

  SIGMAQ_ANYWHERE void operator()(Index i) const {
    const Mirrored places = folding.flip == 0 ? Mirrored{first + i, first + i} : folding.places[first + i];
    is_target[places.own] = 1;
    is_target[places.mirror] = 1;
  }
};

}  // namespace sigmaq::device
