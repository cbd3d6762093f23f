#include "common/formats/determinant_text.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/formats/comments.h"
#include "common/formats/distinct_determinants.h"
#include "common/formats/fields.h"
#include "common/formats/occupation_table.h"
#include "common/formats/shapes.h"
#include "common/support/first_touch.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// So many plain rows in a row promise more.
constexpr std::size_t kFewestInARun = 64;

struct Packed {
  std::array<Word, words_for(kMostOrbitals)> alpha, beta;
  int alphas, betas;
};

// Packs eight orbitals a step, and may read 7 bytes past the text. Returns false for a foreign character.
// Of the codes of 0 2 a b A B, bit 1 is set for 2 and b, and bit 6 for the letters.
bool pack_occupations(std::string_view text, Packed& packed) {
  constexpr Word kOnes = 0x0101010101010101;
  constexpr Word kGather = 0x0102040810204080;  // moves bit 0 of byte i to bit 56 + i
  Word foreign = 0;
  packed.alphas = packed.betas = 0;
  for (std::size_t start = 0; start < text.size(); start += 64) {
    const std::size_t size = std::min<std::size_t>(64, text.size() - start);
    Word alpha_word = 0, beta_word = 0, alpha_sums = 0, beta_sums = 0;
    for (std::size_t at = 0; at < size; at += 8) {
      Word codes = 0;
      std::memcpy(&codes, text.data() + start + at, 8);
      const Word used = size - at >= 8 ? ~Word{0} : (Word{1} << 8 * (size - at)) - 1;
      codes &= used;
      const Word letter = codes >> 6 & kOnes;
      const Word beta = codes >> 1 & kOnes;
      const Word alpha = letter ^ beta;
      foreign |= (codes | letter << 5) ^ (((kOnes & used) + letter) * '0' + 2 * beta + (letter & alpha));
      alpha_word |= alpha * kGather >> 56 << at;
      beta_word |= beta * kGather >> 56 << at;
      alpha_sums += alpha;
      beta_sums += beta;
    }
    packed.alpha[start / 64] = alpha_word;
    packed.beta[start / 64] = beta_word;
    packed.alphas += int(alpha_sums * kOnes >> 56);
    packed.betas += int(beta_sums * kOnes >> 56);
  }
  return foreign == 0;
}

class DeterminantText {
 public:
  DeterminantText(ByteStream& stream, std::span<const Shape> accepted)
      : lines_(stream), accepted_(accepted) {}

  WaveFunction read() && {
    if (!read_first_row()) throw InputError("{}: there are no determinants in the file", lines_.name());
    std::size_t plain_rows = 0;
    for (std::string_view line; lines_.next(line);) {
      if (columns_ == 0 && line.size() == orbitals_ && pack_occupations(line, packed_)) {
        add_packed();
        if (++plain_rows % kFewestInARun == 0) add_plain_rows(lines_.ending_of(line));
      } else if (plain_rows = 0; !take_state_heading(line)) {
        if (is_dice_output_ && ends_dice_table(line)) break;
        if (table_->split(line)) add_row();
      }
    }
    WaveFunction result;
    const int orbitals = int(orbitals_);
    result.determinants = {StringList(orbitals, std::move(alpha_)), StringList(orbitals, std::move(beta_))};
    collect_states(result);
    return result;
  }

 private:
  // A line that is no determinant is an error, unless it turns out to be part of Dice's output.
  bool read_first_row() {
    constexpr std::size_t kLongestDicePreamble = 100'000;
    std::optional<InputError> failure;
    table_.emplace(lines_, "20abAB", orbital_counts(accepted_));
    for (std::string_view line; lines_.next(line) && (!failure || lines_.number() < kLongestDicePreamble);) {
      if (line.find("Printing most important determinants") != std::string_view::npos) {
        is_dice_output_ = true;
        failure.reset();
        table_.emplace(lines_, "20abAB", orbital_counts(accepted_));
      } else if (!failure && !take_state_heading(line)) {
        try {
          if (!table_->split(line)) continue;
          add_row();
          return true;
        } catch (const InputError& error) {
          failure = error;
        }
      }
    }
    if (failure) throw InputError(*failure);
    return false;
  }

  // Dice's "State :   1".
  bool take_state_heading(std::string_view line) {
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string_view::npos || (line[start] != 'S' && line[start] != 's') ||
        in_capitals(line.substr(start, 5)) != "STATE")
      return false;
    if (row_lines_.size() > section_starts_.back()) section_starts_.push_back(row_lines_.size());
    return true;
  }

  bool ends_dice_table(std::string_view line) const {
    line = without_comment(lines_, line);
    const std::size_t start = line.find_first_not_of(" \t");
    return start != std::string_view::npos && (line[start] < '0' || line[start] > '9');
  }

  void add_row() {
    const std::string_view text = table_->occupations();
    if (text.size() > kMostOrbitals) throw lines_.error("more than {} orbitals", kMostOrbitals);
    pack_occupations(text, packed_);
    if (alpha_.empty()) {
      if (const auto mismatch = shape_mismatch({int(text.size()), packed_.alphas + packed_.betas}, accepted_))
        throw lines_.error("the determinant has {}", *mismatch);
      orbitals_ = text.size();
      electrons_ = {packed_.alphas, packed_.betas};
      columns_ = table_->numbers().size();
    }
    if (text.size() != orbitals_)
      throw lines_.error("the determinant has {} orbitals, but the first has {}", text.size(), orbitals_);
    add_packed();
    if (columns_ == 0) return;
    numbers_.insert(numbers_.end(), table_->numbers().begin(), table_->numbers().end());
    row_lines_.push_back(lines_.number());
  }

  void add_packed() {
    if (packed_.alphas != electrons_[kAlpha] || packed_.betas != electrons_[kBeta])
      throw lines_.error("the determinant has {} alpha and {} beta electrons, but the first has {} and {}",
                         packed_.alphas, packed_.betas, electrons_[kAlpha], electrons_[kBeta]);
    for (std::size_t w = 0; 64 * w < orbitals_; ++w) {
      alpha_.push_back(packed_.alpha[w]);
      beta_.push_back(packed_.beta[w]);
    }
  }

  // Takes rows that have nothing but occupations and that ending, on all threads, up to the first that is
  // otherwise. Runs double in length, so little is packed in vain.
  void add_plain_rows(std::string_view ending) {
    constexpr std::size_t kMostBytes = 4 << 20, kRowsForAThread = 512;
    const std::size_t stride = orbitals_ + ending.size(), words = words_for(int(orbitals_));
    for (std::size_t wanted = kFewestInARun;; wanted = std::min(2 * wanted, kMostBytes / stride)) {
      const std::string_view text = lines_.look_ahead(wanted * stride);
      const std::size_t rows = text.size() / stride, before = alpha_.size();
      for (std::vector<Word>* bits : {&alpha_, &beta_}) resize_on_all_threads(*bits, before + rows * words);
      std::vector<std::size_t> first_other(rows / kRowsForAThread + 1, rows);
      parallel_runs(rows, kRowsForAThread, [&](std::size_t first, std::size_t last) {
        Packed packed;
        for (std::size_t row = first; row < last; ++row) {
          const std::string_view line = text.substr(row * stride, stride);
          if (!line.ends_with(ending) || !pack_occupations(line.substr(0, orbitals_), packed) ||
              std::array{packed.alphas, packed.betas} != electrons_) {
            first_other[first / kRowsForAThread] = row;
            return;
          }
          std::copy_n(packed.alpha.begin(), words, &alpha_[before + row * words]);
          std::copy_n(packed.beta.begin(), words, &beta_[before + row * words]);
        }
      });
      const std::size_t taken = std::ranges::min(first_other);
      for (std::vector<Word>* bits : {&alpha_, &beta_}) bits->resize(before + taken * words);
      lines_.skip(taken, taken * stride);
      if (taken < wanted) return;
    }
  }

  // Row numbers are whole and start at 0 or 1; they need not be in order, since lists get cut and sorted.
  bool first_column_counts_rows() const {
    if (!table_->starts_with_number()) return false;
    bool passes_one = false;
    for (std::size_t at = 0; at < numbers_.size(); at += columns_) {
      if (numbers_[at] < 0 || numbers_[at] != std::trunc(numbers_[at])) return false;
      passes_one |= numbers_[at] > 1;
    }
    return passes_one || columns_ > 1;
  }

  // Each column of each section is a state, over the determinants of all sections.
  void collect_states(WaveFunction& result) {
    if (columns_ == 0) return;
    const std::vector<std::size_t> places = keep_distinct(result.determinants);
    const std::size_t first_column = first_column_counts_rows() ? 1 : 0;
    constexpr std::size_t kMostStates = 1000;
    if (section_starts_.size() * (columns_ - first_column) > kMostStates)
      throw InputError("{}: more than {} states", lines_.name(), kMostStates);
    section_starts_.push_back(places.size());
    for (std::size_t section = 0; section + 1 < section_starts_.size(); ++section) {
      for (std::size_t column = first_column; column < columns_; ++column) {
        std::vector<double> coefficients = column_of(section, column, places, result.determinants.size());
        if (std::ranges::any_of(coefficients, [](double c) { return c != 0; }))
          result.states.push_back({std::numeric_limits<double>::quiet_NaN(), std::move(coefficients)});
      }
    }
  }

  std::vector<double> column_of(std::size_t section, std::size_t column,
                                const std::vector<std::size_t>& places, std::size_t size) const {
    std::vector<double> coefficients(size);
    std::vector<bool> is_set(size);
    for (std::size_t row = section_starts_[section]; row < section_starts_[section + 1]; ++row) {
      const std::size_t place = places[row];
      const double value = numbers_[row * columns_ + column];
      // Asked for more rows than it has, Dice repeats its first determinant with a weight of 0.
      if (is_set[place] && value == 0 && is_dice_output_) continue;
      if (is_set[place] && coefficients[place] != value) {
        const auto first = std::find(places.begin() + section_starts_[section], places.end(), place);
        throw InputError("{}:{}: the determinant of line {} comes again with another coefficient",
                         lines_.name(), row_lines_[row], row_lines_[first - places.begin()]);
      }
      is_set[place] = true;
      coefficients[place] = value;
    }
    return coefficients;
  }

  LineReader lines_;
  std::span<const Shape> accepted_;
  std::optional<OccupationTable> table_;
  bool is_dice_output_ = false;
  std::size_t orbitals_ = 0;
  std::array<int, 2> electrons_{};
  Packed packed_{};
  std::vector<Word> alpha_, beta_;
  // The rest is filled only where rows have numbers.
  std::size_t columns_ = 0;
  std::vector<double> numbers_;
  std::vector<std::size_t> row_lines_;
  std::vector<std::size_t> section_starts_{0};
};

}  // namespace

WaveFunction read_text_determinants(ByteStream& stream, std::span<const Shape> accepted) {
  return DeterminantText(stream, accepted).read();
}

}  // namespace sigmaq
