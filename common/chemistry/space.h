#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/chemistry/string_table.h"
#include "common/chemistry/symmetry.h"
#include "common/support/large_vector.h"

namespace sigmaq {

// Distinct strings of one electron count, numbered by label and then by value.
class StringSet {
 public:
  // A list with a single label may have its strings as given instead. They then have no `first_of`.
  enum class Order : std::uint8_t { kByLabel, kAsGiven };
  StringSet(const StringList& strings, const Symmetry& symmetry, Order order = Order::kByLabel);

  Order order() const { return order_; }
  std::uint32_t size() const { return std::uint32_t(table_.size()); }
  int electrons() const { return electrons_; }
  const StringList& list() const { return table_.strings(); }
  String operator[](std::uint32_t id) const { return list()[id]; }
  std::uint32_t find(String string) const { return table_.find(string); }
  int label(std::uint32_t id) const { return labels_[id]; }
  std::uint32_t first_of(int label) const { return label_start_[label]; }
  std::uint32_t count_of(int label) const { return label_start_[label + 1] - label_start_[label]; }

 private:
  StringTable table_;
  Order order_;
  int electrons_ = 0;
  std::vector<std::uint8_t> labels_;
  std::vector<std::uint32_t> label_start_;
};

struct Interval {
  std::size_t first = 0;
  std::size_t last = 0;  // one past the end

  std::size_t size() const { return last - first; }
  bool empty() const { return first >= last; }
  bool contains(std::size_t i) const { return i - first < last - first; }
  Interval within(Interval other) const { return {std::max(first, other.first), std::min(last, other.last)}; }
  bool operator==(const Interval&) const = default;
};

// The part of something that lies between two fractions of it. Adjacent shares leave no gap.
struct Share {
  double from = 0;
  double to = 1;

  // Among items of unequal size. `starts` says where each begins, and where the last ends.
  Interval of(std::span<const std::uint64_t> starts) const;
};

struct Determinant {
  std::uint32_t alpha;
  std::uint32_t beta;
};

// A block of H: the determinants of one label. With flip = ±1 it is folded: it holds only (a, b) with b <= a,
// each standing for (|a b> + flip |b a>) / √2, or for |a a>. Even spins have flip = 1 and odd spins -1.
struct Sector {
  int label = 0;
  int flip = 0;

  bool operator<(const Sector& other) const {
    return std::pair(label, flip) < std::pair(other.label, other.flip);
  }
};

// Determinants in rows: one row an alpha string, with its beta strings in rising order. Rows may share their
// beta strings, so that a full or truncated CI space costs memory only for its strings.
struct Space {
  Symmetry symmetry;
  std::array<std::shared_ptr<const StringSet>, 2> strings;  // one object where both spins draw on one set
  std::shared_ptr<const LargeVector<std::uint32_t>> beta_ids;
  std::vector<std::uint64_t> beta_start;  // by row, into beta_ids
  std::vector<std::uint64_t> row_start;   // by row and one more: its first determinant
  bool is_product = false;                // before symmetry, every alpha string meets every beta string
  bool is_flip_closed = false;            // (b, a) is there whenever (a, b) is
  Sector sector;                          // of a space that sector_of made

  std::size_t size() const { return row_start.back(); }
  std::uint32_t rows() const { return std::uint32_t(beta_start.size()); }
  int orbitals() const { return int(symmetry.labels.size()); }
  int electrons(Spin spin) const { return strings[spin]->electrons(); }
  String string(Spin spin, std::uint32_t id) const { return (*strings[spin])[id]; }

  std::span<const std::uint32_t> betas(std::size_t row) const {
    return {beta_ids->data() + beta_start[row], row_start[row + 1] - row_start[row]};
  }

  // How many beta strings of the row come before `beta`.
  std::size_t place_in_row(std::uint32_t row, std::uint32_t beta) const;
  std::optional<std::size_t> find(Determinant determinant) const;
  std::optional<std::size_t> find(String alpha, String beta) const;
  Determinant at(std::size_t index) const;
  Interval rows_holding(Interval determinants) const;

  // Runs of rows with about `determinants` in each, to share among threads.
  std::vector<Interval> split_rows(Interval rows, std::size_t determinants) const;

  Space sector_of(Sector wanted) const;
  void append_to(DeterminantList& list) const;
};

}  // namespace sigmaq
