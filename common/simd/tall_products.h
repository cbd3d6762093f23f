#pragma once

#include <cstddef>
#include <span>

namespace sigmaq {

// Products of tall matrices, given as their columns. The small matrix
// is stored by columns.

// products(i, j) += left[i] · right[j]
void add_inner_products(std::span<const double* const> left, std::span<const double* const> right,
                        std::size_t rows, double* products);

// results[j] = Σ_i columns[i] × factors(i, j). A result may be one of the columns.
void combine_columns(std::span<const double* const> columns, const double* factors,
                     std::span<double* const> results, std::size_t rows);

}  // namespace sigmaq
