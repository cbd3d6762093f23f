#include "common/formats/fcidump_body.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/formats/comments.h"
#include "common/formats/fields.h"

namespace sigmaq {
namespace {

struct IntegralLine {
  double value = 0;
  std::array<std::int64_t, 4> indices{};
};

// Takes the form that nearly every line has, a number and four short indices between blanks, and no other.
// The line's ending stops every loop.
bool scan_plain_line(std::string_view line, IntegralLine& integral) {
  const char* at = line.data();
  const char* const end = at + line.size();
  const auto skip_blanks = [&] {
    while (*at == ' ' || *at == '\t') ++at;
  };
  skip_blanks();
  if ((at = scan_real(at, end, integral.value)) == nullptr) return false;
  for (std::int64_t& index : integral.indices) {
    skip_blanks();
    const char* const first = at;
    unsigned number = 0;
    for (; unsigned(*at - '0') < 10; ++at) number = 10 * number + unsigned(*at - '0');
    if (at == first || at - first > 8) return false;
    index = number;
  }
  skip_blanks();
  return at == end;
}

class BodyReader {
 public:
  BodyReader(LineReader& lines, int norb, std::size_t memory) : lines_(lines), norb_(norb), memory_(memory) {
    body_.listed.file = lines.name();
    body_.listed.orbitals = norb;
    // Pages that stay untouched cost nothing, while growing would copy the list several times.
    const std::size_t pairs = std::size_t(norb) * (norb + 1) / 2;
    body_.listed.two_body.reserve(std::min({pairs * pairs, std::size_t{1} << 22, memory / 64}));
  }

  FcidumpBody read() && {
    IntegralLine integral;
    for (std::string_view line; lines_.next(line);) {
      if (scan_plain_line(line, integral) || scan_any_line(line, integral)) add(integral);
      if (lines_.number() % 4096 == 0)
        check_integrals_fit(body_.listed, body_.listed.two_body.size(), memory_);
    }
    check_integrals_fit(body_.listed, body_.listed.two_body.size(), memory_);
    return std::move(body_);
  }

 private:
  // Returns false for a line without an integral.
  bool scan_any_line(std::string_view line, IntegralLine& integral) {
    const std::string_view text = without_comment(lines_, line);
    split_fields(text, fields_);
    if (fields_.empty() || (fields_.size() == 1 && is_closing_word(fields_[0]))) return false;
    if (in_capitals(fields_[0]) == "&FCI") throw lines_.error("a second header: two files seem to be joined");
    if (fields_.size() < 5 && lines_.is_cut_off())
      throw lines_.error("the file is truncated: it ends in the middle of {}", excerpt(line));
    if (fields_.size() == 6)
      take_imaginary_part(text);
    else if (text.find(')') != std::string_view::npos && fields_.size() > 1 &&
             fields_[1].data() < &text[text.find(')')])
      throw lines_.error("the integrals are complex, and only real ones are supported");
    if (fields_.size() != 5) throw lines_.error("expected a value and four indices, found {}", excerpt(line));
    const std::optional<double> value = real_in(fields_[0]);
    if (!value) throw lines_.error("{} is not a finite number", excerpt(fields_[0]));
    integral.value = *value;
    for (int i = 0; i < 4; ++i) {
      const auto index = integer_in(fields_[i + 1]);
      if (!index || *index < 0)
        throw lines_.error("{} is not an orbital index; a line is a value and four indices",
                           excerpt(fields_[i + 1]));
      integral.indices[i] = *index;
    }
    return true;
  }

  static bool is_closing_word(std::string_view field) {
    const std::string word = in_capitals(field);
    return word == "/" || word == "&END" || word == "$END";
  }

  // Some programs write every value as (re,im) or in two columns, even where all are real.
  void take_imaginary_part(std::string_view text) {
    const std::optional<double> imaginary = real_in(fields_[1]);
    if (!imaginary || !real_in(fields_[0])) return;
    const bool has_brackets = text.find('(') != std::string_view::npos;
    if (!has_brackets && fields_[0].find('.') == std::string_view::npos && *(fields_[1].data() - 1) == ',')
      throw lines_.error("{} has a decimal comma; write a point", excerpt(text));
    if (!has_brackets && fields_[1].find('.') == std::string_view::npos) return;
    if (std::abs(*imaginary) > kIntegralNoise)
      throw lines_.error("the integrals are complex (imaginary part {}), and only real ones are supported",
                         *imaginary);
    body_.listed.orbitals_may_be_complex = true;
    fields_.erase(fields_.begin() + 1);
  }

  void add(const IntegralLine& integral) {
    const auto [i, j, k, l] = integral.indices;
    const std::int64_t highest = std::max(std::max(i, j), std::max(k, l));
    if (highest > norb_) note_high_index(highest);
    // Squares of larger values would overflow in the solver.
    if (std::abs(integral.value) > 1e100) throw lines_.error("the value {} is out of range", integral.value);
    ListedIntegrals& listed = body_.listed;
    if (i != 0 && j != 0 && k != 0 && l != 0) {
      const auto from_zero = [](std::int64_t index) { return std::uint16_t(index - 1); };
      listed.two_body.push_back({from_zero(i), from_zero(j), from_zero(k), from_zero(l), integral.value});
    } else if (k != 0 || l != 0 || (i == 0 && j != 0)) {
      throw lines_.error("the indices {} {} {} {} name no integral; orbitals count from 1", i, j, k, l);
    } else if (j != 0) {
      listed.one_body.push_back({int(i - 1), int(j - 1), integral.value});
    } else if (i == 0) {
      constexpr std::size_t kMostConstants = 1000;
      if (body_.constants.size() == kMostConstants) throw lines_.error("too many lines with indices 0 0 0 0");
      body_.constants.push_back(
          {integral.value, lines_.number(), listed.one_body.size(), listed.two_body.size()});
    }  // What remains is an orbital energy, which is no part of H.
  }

  // It may be a beta orbital. That shows only once the whole file is read.
  void note_high_index(std::int64_t index) {
    if (!body_.first_index_past_norb)
      body_.first_index_past_norb = lines_.error("orbital {}, but NORB={}", index, norb_);
    if (index > 2 * norb_) throw InputError(*body_.first_index_past_norb);
  }

  LineReader& lines_;
  int norb_;
  std::size_t memory_;
  FcidumpBody body_;
  std::vector<std::string_view> fields_;
};

}  // namespace

FcidumpBody read_fcidump_body(LineReader& lines, int norb, std::size_t memory) {
  return BodyReader(lines, norb, memory).read();
}

}  // namespace sigmaq
