#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <zlib.h>

#include <fstream>
#include <iterator>
#include <random>

#include "common/formats/input.h"
#include "common/formats/lists.h"
#include "common/support/errors.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Resources kAmple{1, std::size_t{1} << 32};

class WithFiles : public testing::Test {
 protected:
  std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }

  std::filesystem::path file(std::string_view content, const std::string& name = "f") const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  static std::string content_of(const std::filesystem::path& path) {
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  std::string gzipped(std::string_view content) const {
    gzFile packed = gzopen(path("packed").c_str(), "wb1");
    gzwrite(packed, content.data(), content.size());
    gzclose(packed);
    return content_of(path("packed"));
  }

  Input read(std::string_view content) const { return read_input(file(content), kAmple); }

  // The message of the InputError, which must be one line.
  template <class Action>
  static std::string refusal_of(const Action& action) {
    try {
      action();
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::Not(HasSubstr("\n")));
      return error.what();
    }
    return "(accepted)";
  }

  std::string refusal(std::string_view content) const {
    return refusal_of([&] { read(content); });
  }

 private:
  TemporaryFolder folder_;
};

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
    text.replace(at, old.size(), with);
  return text;
}

template <class Visit>
void for_each_quadruple(int n, Visit visit) {
  for (int i = 0; i < n * n * n * n; ++i) visit(i / (n * n * n), i / (n * n) % n, i / n % n, i % n);
}

// Every (pq|rs) equals expected(p, q, r, s).
template <class Expected>
testing::AssertionResult holds(const TwoBodyIntegrals& block, int n, Expected expected) {
  auto result = testing::AssertionSuccess();
  for_each_quadruple(n, [&](int p, int q, int r, int s) {
    if (result && std::abs(block(p, q, r, s) - expected(p, q, r, s)) > 1e-14)
      result = testing::AssertionFailure() << fmt::format("({}{}|{}{}) is {}, not {}", p, q, r, s,
                                                          block(p, q, r, s), expected(p, q, r, s));
  });
  return result;
}

// Integrals of real orbitals, different for each class and each pair of spins.
inline double real_eri(int p, int q, int r, int s, int left_spin = 0, int right_spin = 0) {
  const auto density = [](int i, int j, int spin) {
    return std::sin(1 + i * j + 0.3 * (i + j) + 0.7 * spin);
  };
  return density(p, q, left_spin) * density(r, s, right_spin);
}

inline double real_h(int p, int q, int spin = 0) { return -std::cos(0.1 + p * q + 0.2 * (p + q) + spin); }

inline std::string integral_line(double value, int i, int j, int k, int l) {
  return fmt::format("{:24.16e} {:3} {:3} {:3} {:3}\n", value, i, j, k, l);
}

// One line for each class; number(p, spin) is the index that the file uses.
template <class Number>
std::string two_body_lines(int n, int left, int right, Number number) {
  std::string text;
  for_each_quadruple(n, [&](int p, int q, int r, int s) {
    if (p >= q && r >= s && (left != right || p * n + q >= r * n + s))
      text += integral_line(real_eri(p, q, r, s, left, right), number(p, left), number(q, left),
                            number(r, right), number(s, right));
  });
  return text;
}

template <class Number>
std::string one_body_lines(int n, int spin, Number number) {
  std::string text;
  for (int p = 0; p < n; ++p)
    for (int q = 0; q <= p; ++q)
      text += integral_line(real_h(p, q, spin), number(p, spin), number(q, spin), 0, 0);
  return text;
}

inline int from_one(int p, int /*spin*/) { return p + 1; }

inline std::string restricted_body(int n) {
  return two_body_lines(n, 0, 0, from_one) + one_body_lines(n, 0, from_one) + integral_line(1.5, 0, 0, 0, 0);
}

inline std::string blocks_body(int n, int beta = 1) {
  const std::string zero = integral_line(0, 0, 0, 0, 0);
  std::string mixed;
  for_each_quadruple(n, [&](int p, int q, int r, int s) {
    if (p >= q && r >= s) mixed += integral_line(real_eri(p, q, r, s, 0, beta), p + 1, q + 1, r + 1, s + 1);
  });
  return two_body_lines(n, 0, 0, from_one) + zero + two_body_lines(n, beta, beta, from_one) + zero + mixed +
         zero + one_body_lines(n, 0, from_one) + zero + one_body_lines(n, beta, from_one) + zero +
         integral_line(1.5, 0, 0, 0, 0);
}

inline std::string header(int n, std::string_view more = "") {
  return fmt::format("&FCI NORB={},NELEC=2,MS2=0,{}\n&END\n", n, more);
}

// The integrals are real_h and real_eri, with a core energy of 1.5.
inline void expect_sample(const Integrals& integrals, int n, int beta = 0) {
  ASSERT_EQ(integrals.orbitals, n);
  EXPECT_EQ(integrals.core, 1.5);
  EXPECT_EQ(integrals.is_restricted(), beta == 0);
  for (int i = 0; i < n * n; ++i) {
    EXPECT_NEAR(integrals.h(kAlpha, i / n, i % n), real_h(i / n, i % n), 1e-14);
    EXPECT_NEAR(integrals.h(kBeta, i / n, i % n), real_h(i / n, i % n, beta), 1e-14);
  }
  const auto of_spins = [](int left, int right) {
    return [=](int p, int q, int r, int s) { return real_eri(p, q, r, s, left, right); };
  };
  EXPECT_TRUE(holds(*integrals.same_spin[kAlpha], n, of_spins(0, 0)));
  EXPECT_TRUE(holds(*integrals.same_spin[kBeta], n, of_spins(beta, beta)));
  EXPECT_TRUE(holds(*integrals.opposite_spin, n, of_spins(0, beta)));
}

inline DeterminantList list_of(int orbitals, const std::vector<Word>& alpha, const std::vector<Word>& beta) {
  return {StringList(orbitals, alpha), StringList(orbitals, beta)};
}

}  // namespace sigmaq
