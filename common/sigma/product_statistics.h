#pragma once

#include "common/sigma/kernel.h"

namespace sigmaq {

// Of the products of one number of vectors.
struct ProductTimes {
  std::size_t count = 0;
  double seconds = 0;
  double fastest = 0;
};

// What the products on this process's device have moved and computed, by count.
struct DeviceWork {
  std::string name{};  // empty if there were none
  std::uint64_t vectors = 0;
  double bytes = 0;
  double flops = 0;
};

struct ProductStatistics {
  std::array<ProductTimes, kWidestBlock> times{};  // by the number of vectors, less one
  IndexStatistics index{};
  DeviceWork device{};

  void record(std::size_t width, double seconds);
  void add(const ProductStatistics& later);
  double seconds() const;
  std::uint64_t vectors() const;
};

// How many of the vectors that are `left` go into the next product.
std::size_t next_width(std::size_t left, int widest);

}  // namespace sigmaq
