#include "common/chemistry/removals.h"

#include <numeric>

#include "common/chemistry/buckets.h"

namespace sigmaq {
namespace {

// Calls visit(p, q, is_odd) for each way to take out orbital p, or p and a lower q; q is p for one electron.
template <class Visit>
void for_each_removal(std::span<const std::uint16_t> occupied, int electrons, Visit visit) {
  for (std::size_t i = 0; i < occupied.size(); ++i) {
    if (electrons == 1) visit(occupied[i], occupied[i], i % 2);
    if (electrons == 2)
      for (std::size_t j = 0; j < i; ++j) visit(occupied[i], occupied[j], (i + j) % 2);
  }
}

// The remainders that one table numbers. Shares never meet, so threads fill them at once, each in its cache.
struct RemainderShare {
  LargeVector<std::uint32_t> numbers;  // one for each removal, in the order of the strings
  std::vector<std::uint32_t> parents;  // by number: how many strings share it; later its final number
};

class RemovalFinder {
 public:
  RemovalFinder(const StringSet& strings, const Symmetry& symmetry, int electrons)
      : strings_(strings), electrons_(electrons), orbitals_(int(symmetry.labels.size())) {
    const std::size_t size = strings.electrons();
    const std::size_t per_string = electrons == 1 ? size : size * (size - 1) / 2;
    const int extra_bits =
        std::max(0, std::min<int>(8, std::bit_width(per_string * strings.size() >> 15)) - symmetry.bits);
    for (int p = 0; p < orbitals_; ++p)
      code_.push_back(symmetry.labels[p] << extra_bits |
                      int((p + 1) * 0x9e3779b1U >> 20 & ((1U << extra_bits) - 1)));
    shares_.resize(symmetry.label_count() << extra_bits);
    for (std::uint32_t id = 0; id < strings.size(); ++id)
      for_each_orbital(strings[id], [&](int p) { occupied_.push_back(std::uint16_t(p)); });
    const std::size_t runs = std::min<std::size_t>(omp_get_max_threads(), strings.size() / 1024 + 1);
    for (std::size_t run = 0; run < runs; ++run)
      runs_.push_back({strings.size() * run / runs, strings.size() * (run + 1) / runs});
  }

  Removals find() {
    number_remainders();
    Removals removals;
    const std::uint32_t fewest = electrons_ == 1 ? 1 : 2;
    for (RemainderShare& share : shares_)
      for (std::uint32_t& entry : share.parents) entry = entry >= fewest ? removals.remainders++ : kNoString;
    std::vector<std::uint64_t>& start = removals.of_string.start;
    start.resize(strings_.size() + 1);
    for_each_kept([&](std::size_t id, Removal) { ++start[id + 1]; });
    removals.most_of_a_string = std::ranges::max(start);
    std::partial_sum(start.begin(), start.end(), start.begin());
    removals.of_string.items.resize(start.back());
    std::vector<std::uint64_t> next = start;
    for_each_kept([&](std::size_t id, Removal removal) { removals.of_string.items[next[id]++] = removal; });
    return removals;
  }

 private:
  // Calls visit(string, share, p, q, is_odd) for the strings of one run.
  template <class Visit>
  void walk(std::size_t run, Visit visit) const {
    const std::size_t size = strings_.electrons();
    for (std::size_t id = runs_[run].first; id < runs_[run].last; ++id) {
      const auto occupied = std::span(occupied_).subspan(id * size, size);
      int code = 0;
      for (const int p : occupied) code ^= code_[p];
      for_each_removal(occupied, electrons_, [&](int p, int q, std::size_t odd) {
        visit(id, code ^ code_[p] ^ (p == q ? 0 : code_[q]), p, q, std::uint32_t(odd));
      });
    }
  }

  void number_remainders() {
    first_.assign(runs_.size() + 1, std::vector<std::size_t>(shares_.size()));
    parallel_for(runs_.size(), [&](std::size_t run) {
      walk(run, [&](std::size_t, int share, int, int, std::uint32_t) { ++first_[run + 1][share]; });
    });
    for (std::size_t run = 0; run < runs_.size(); ++run)
      std::ranges::transform(first_[run + 1], first_[run], first_[run + 1].begin(), std::plus());
    const std::size_t words = strings_.list().words();
    std::vector<std::size_t> offset(shares_.size() + 1);
    std::partial_sum(first_.back().begin(), first_.back().end(), offset.begin() + 1);
    LargeVector<Word> remainders(offset.back() * words);
    parallel_for(runs_.size(), [&](std::size_t run) {
      std::vector<std::size_t> next = first_[run];
      walk(run, [&](std::size_t id, int share, int p, int q, std::uint32_t) {
        const MutableString remainder(&remainders[(offset[share] + next[share]++) * words], words);
        for (std::size_t w = 0; w < words; ++w) remainder[w] = strings_[std::uint32_t(id)][w];
        toggle(remainder, p);
        if (p != q) toggle(remainder, q);
      });
    });
    parallel_for(shares_.size(), [&](std::size_t s) {
      RemainderShare share{LargeVector<std::uint32_t>(first_.back()[s]),
                           std::vector<std::uint32_t>(first_.back()[s])};
      StringTable table(orbitals_);
      for (std::size_t i = 0; i < share.numbers.size(); ++i)
        ++share.parents[share.numbers[i] = table.insert({&remainders[(offset[s] + i) * words], words})];
      share.parents.resize(table.size());
      shares_[s] = std::move(share);
    });
  }

  template <class Visit>
  void for_each_kept(const Visit& visit) const {
    parallel_for(runs_.size(), [&](std::size_t run) {
      std::vector<std::size_t> next = first_[run];
      walk(run, [&](std::size_t id, int s, int p, int q, std::uint32_t odd) {
        const std::uint32_t remainder = shares_[s].parents[shares_[s].numbers[next[s]++]];
        if (remainder != kNoString)
          visit(id, Removal{remainder, 2 * std::uint32_t(p == q ? p : p * orbitals_ + q) + odd});
      });
    });
  }

  const StringSet& strings_;
  int electrons_;
  int orbitals_;
  std::vector<int> code_;  // by orbital; the XOR over a remainder's orbitals names its share
  std::vector<std::uint16_t> occupied_;
  std::vector<Interval> runs_;
  std::vector<std::vector<std::size_t>> first_;  // by run and share: where its removals start
  std::vector<RemainderShare> shares_;
};

}  // namespace

Lists<Removal> Removals::parents() const {
  return sorted_into_buckets<Removal>(
      of_string.items.size(), remainders, [&](Interval some, const auto& emit) {
        for_each_item(of_string.start, some, [&](std::uint32_t id, std::size_t i) {
          emit(of_string.items[i].other, {id, of_string.items[i].tag});
        });
      });
}

Removals find_removals(const StringSet& strings, const Symmetry& symmetry, int electrons) {
  return RemovalFinder(strings, symmetry, electrons).find();
}

}  // namespace sigmaq
