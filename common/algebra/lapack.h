#pragma once

#include "common/algebra/small_matrices.h"

// Large dense matrices, by OpenBLAS on all of OpenMP's threads. Loading it takes longer than a small solve
// does, and much address space, so that happens at the first call.
namespace sigmaq::lapack {

Eigenpairs eigenpairs_of(Matrix symmetric);
Eigenpairs lowest_eigenpairs_of(Matrix symmetric, Eigen::Index count);

Matrix product(const Eigen::Ref<const Matrix>& left, bool is_transposed,
               const Eigen::Ref<const Matrix>& right);

}  // namespace sigmaq::lapack
