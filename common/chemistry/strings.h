#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

namespace sigmaq {

constexpr int kMostOrbitals = 1024;

enum Spin { kAlpha = 0, kBeta = 1 };

// A string is the set of orbitals that electrons of one spin occupy: orbital p is bit p % 64 of word p / 64.
using Word = std::uint64_t;
using String = std::span<const Word>;
using MutableString = std::span<Word>;

constexpr int words_for(int orbitals) { return orbitals <= 64 ? 1 : (orbitals + 63) / 64; }

inline bool occupies(String string, int orbital) { return (string[orbital / 64] >> (orbital % 64) & 1) != 0; }

inline void toggle(MutableString string, int orbital) { string[orbital / 64] ^= Word{1} << (orbital % 64); }

// Plain x86-64 has no instruction for this, and std::popcount would be a call into libgcc.
inline int bits_in(Word word) {
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return int(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

inline int electrons_in(String string) {
  int count = 0;
  for (const Word word : string) count += bits_in(word);
  return count;
}

inline int electrons_below(String string, int orbital) {
  return electrons_in(string.first(orbital / 64)) +
         bits_in(string[orbital / 64] & ((Word{1} << (orbital % 64)) - 1));
}

template <class Visit>
void for_each_orbital(String string, Visit visit) {
  for (std::size_t w = 0; w < string.size(); ++w)
    for (Word rest = string[w]; rest != 0; rest &= rest - 1) visit(int(64 * w) + std::countr_zero(rest));
}

inline std::vector<int> orbitals_of(String string) {
  std::vector<int> orbitals;
  for_each_orbital(string, [&](int orbital) { orbitals.push_back(orbital); });
  return orbitals;
}

// Strings over the same orbitals, end to end.
class StringList {
 public:
  StringList() = default;
  explicit StringList(int orbitals, std::size_t count = 0)
      : orbitals_(orbitals), words_(words_for(orbitals)) {
    resize(count);
  }
  StringList(int orbitals, std::vector<Word> bits)
      : orbitals_(orbitals), words_(words_for(orbitals)), bits_(std::move(bits)) {}

  int orbitals() const { return orbitals_; }
  std::size_t words() const { return words_; }
  std::size_t size() const { return words_ == 1 ? bits_.size() : bits_.size() / words_; }
  const std::vector<Word>& bits() const { return bits_; }

  String operator[](std::size_t i) const { return {bits_.data() + i * words_, words_}; }
  MutableString operator[](std::size_t i) { return {bits_.data() + i * words_, words_}; }

  void clear() { bits_.clear(); }
  void reserve(std::size_t count) { bits_.reserve(count * words_); }
  void resize(std::size_t count);

  // Appends a copy of `string`, which must not lie in this list, and returns the copy.
  MutableString push_back(String string) {
    for (const Word word : string) bits_.push_back(word);
    return {bits_.data() + bits_.size() - words_, words_};
  }

  void append(const StringList& more);

  MutableString push_empty() {
    bits_.resize(bits_.size() + words_);
    return {bits_.data() + bits_.size() - words_, words_};
  }

  bool operator==(const StringList&) const = default;

  static auto fields(auto& m) { return std::tie(m.orbitals_, m.words_, m.bits_); }
  bool is_consistent() const {
    return orbitals_ >= 0 && orbitals_ <= kMostOrbitals && words_ == std::size_t(words_for(orbitals_)) &&
           bits_.size() % words_ == 0;
  }

 private:
  int orbitals_ = 0;
  std::size_t words_ = 1;
  std::vector<Word> bits_;
};

// Determinant i is (alpha[i], beta[i]), in any order. Its phase is that of the creation operators in
// rising orbital order, all alpha before all beta.
struct DeterminantList {
  StringList alpha;
  StringList beta;

  std::size_t size() const { return alpha.size(); }
  void resize(std::size_t count) { alpha.resize(count), beta.resize(count); }
  void set(std::size_t i, String of_alpha, String of_beta) {
    for (std::size_t w = 0; w < of_alpha.size(); ++w) alpha[i][w] = of_alpha[w], beta[i][w] = of_beta[w];
  }
  void append(const DeterminantList& more) { alpha.append(more.alpha), beta.append(more.beta); }
  bool operator==(const DeterminantList&) const = default;

  static auto fields(auto& m) { return std::tie(m.alpha, m.beta); }
};

}  // namespace sigmaq
