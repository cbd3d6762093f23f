#include "master/qmc/run_description.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace sigmaq {
namespace {

// Another release or processor may round differently as it reads the same file.
bool are_close(const std::vector<double>& first, const std::vector<double>& second) {
  return std::ranges::equal(first, second,
                            [](double a, double b) { return std::abs(a - b) <= 1e-10 * (1 + std::abs(a)); });
}

class Differences {
 public:
  void compare(std::string_view what, const auto& first, const auto& second) {
    if (first != second) add(fmt::format("{} {}, not {}", what, first, second));
  }

  void compare_numbers(std::string_view what, const std::vector<double>& first,
                       const std::vector<double>& second) {
    if (!are_close(first, second)) add(fmt::format("other {}", what));
  }

  void add(std::string_view part) { text_.append(text_.empty() ? "" : "; ").append(part); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string time_steps_of(const RunDescription& description) {
  std::string list;
  for (const QmcSeries& series : description.series)
    list += fmt::format("{}{}", list.empty() ? "" : ",", series.parameters.time_step);
  return list;
}

std::vector<double> nuclei_of(const qmc::TrialFunction& trial) {
  std::vector<double> numbers;
  for (const qmc::Nucleus& nucleus : trial.nuclei)
    numbers.insert(numbers.end(),
                   {nucleus.charge, nucleus.position[0], nucleus.position[1], nucleus.position[2]});
  return numbers;
}

std::vector<double> pseudopotentials_of(const qmc::TrialFunction& trial) {
  std::vector<double> numbers;
  for (const qmc::Nucleus& nucleus : trial.nuclei)
    for (const qmc::PseudoTerm& term : nucleus.pseudopotential)
      numbers.insert(numbers.end(),
                     {double(term.channel), double(term.power), term.coefficient, term.exponent});
  return numbers;
}

std::vector<double> basis_of(const qmc::TrialFunction& trial) {
  std::vector<double> numbers;
  for (const qmc::Shell& shell : trial.shells)
    for (const qmc::Primitive& primitive : shell.primitives)
      numbers.insert(numbers.end(), {double(shell.nucleus), double(shell.degree), primitive.exponent,
                                     primitive.coefficient});
  return numbers;
}

struct SortedExpansion {
  std::vector<Word> bits;
  std::vector<double> coefficients;
};

// A trial function's own order is by size, in which rounding decides between spin partners.
SortedExpansion sorted_expansion(const qmc::TrialFunction& trial) {
  std::multimap<std::vector<Word>, double> terms;
  for (std::size_t d = 0; d < trial.coefficients.size(); ++d) {
    std::vector<Word> bits;
    for (const String string : {trial.determinants.alpha[d], trial.determinants.beta[d]})
      bits.insert(bits.end(), string.begin(), string.end());
    terms.emplace(std::move(bits), trial.coefficients[d]);
  }
  SortedExpansion sorted;
  for (const auto& [bits, coefficient] : terms) {
    sorted.bits.insert(sorted.bits.end(), bits.begin(), bits.end());
    sorted.coefficients.push_back(coefficient);
  }
  return sorted;
}

}  // namespace

Bytes encode(const RunSession& session) {
  const RunDescription& description = session.description;
  ByteWriter writer;
  writer.put(session.number);
  writer.put(session.seed);
  writer.put(description.trial);
  writer.put(std::uint32_t(description.is_optimised));
  writer.put(description.parameters().method);
  writer.put(std::uint64_t(description.parameters().walkers));
  writer.put(description.parameters().warm_up);
  writer.put(description.parameters().weight_memory);
  writer.put(std::uint64_t(description.series.size()));
  for (const QmcSeries& series : description.series) {
    writer.put(series.parameters.time_step);
    writer.put(series.block_strides);
  }
  writer.put_array(description.title);
  return writer.take();
}

RunSession decode_session(ByteView bytes) {
  ByteReader reader(bytes);
  RunSession session{reader.get<std::uint64_t>(), reader.get<std::uint64_t>(), {}};
  RunDescription& description = session.description;
  description.trial = reader.get<Hash>();
  description.is_optimised = reader.get<std::uint32_t>() != 0;
  qmc::Parameters parameters;
  parameters.method = reader.get<qmc::Method>();
  parameters.walkers = std::uint32_t(reader.get<std::uint64_t>());
  parameters.warm_up = reader.get<double>();
  parameters.weight_memory = reader.get<double>();
  bool is_valid =
      parameters.method <= qmc::Method::kDmc && std::isfinite(parameters.warm_up + parameters.weight_memory);
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count) {
    const double previous = description.series.empty() ? 0 : parameters.time_step;
    parameters.time_step = reader.get<double>();
    description.series.push_back({parameters, reader.get<std::uint64_t>()});
    is_valid &= parameters.time_step > previous && description.series.back().block_strides - 1 < UINT32_MAX;
  }
  const std::vector<char> title = reader.get_array<char>();
  description.title.assign(title.begin(), title.end());
  if (!is_valid || description.series.empty()) throw std::runtime_error("its parameters are out of range");
  return session;
}

std::string_view name_of(qmc::Method method) { return method == qmc::Method::kVmc ? "vmc" : "dmc"; }

std::string_view name_of(qmc::JastrowTerms terms) {
  return std::array{"none", "two-body", "three-body"}.at(std::size_t(terms));
}

std::string difference(const RunDescription& first, const RunDescription& second, bool time_steps_count) {
  const qmc::Parameters &own = first.parameters(), &other = second.parameters();
  Differences differences;
  differences.compare("--method", name_of(own.method), name_of(other.method));
  differences.compare("--walkers", own.walkers, other.walkers);
  if (own.method == qmc::Method::kDmc && other.method == qmc::Method::kDmc) {
    if (time_steps_count) differences.compare("--time-step", time_steps_of(first), time_steps_of(second));
    differences.compare("--warm-up", own.warm_up, other.warm_up);
    differences.compare("--weight-memory", own.weight_memory, other.weight_memory);
  }
  return differences.text();
}

std::string difference(const qmc::TrialFunction& first, const qmc::TrialFunction& second) {
  Differences differences;
  differences.compare_numbers("nuclei", nuclei_of(first), nuclei_of(second));
  differences.compare_numbers("pseudopotentials", pseudopotentials_of(first), pseudopotentials_of(second));
  differences.compare_numbers("basis functions", basis_of(first), basis_of(second));
  differences.compare_numbers("orbitals", first.orbitals, second.orbitals);
  const SortedExpansion own = sorted_expansion(first), other = sorted_expansion(second);
  if (first.coefficients.size() != second.coefficients.size()) {
    differences.add(
        fmt::format("{} determinants, not {}", first.coefficients.size(), second.coefficients.size()));
  } else if (own.bits != other.bits) {
    differences.add("other determinants");
  } else {
    differences.compare_numbers("CI coefficients", own.coefficients, other.coefficients);
  }
  if (first.corrects_cusps != second.corrects_cusps)
    differences.add(first.corrects_cusps ? "a cusp correction" : "--no-cusp");
  differences.compare("--jastrow", name_of(first.jastrow.terms), name_of(second.jastrow.terms));
  return differences.text();
}

bool have_same_jastrow(const qmc::TrialFunction& first, const qmc::TrialFunction& second) {
  return are_close(first.jastrow.parameters, second.jastrow.parameters);
}

}  // namespace sigmaq
