#pragma once

#include "common/jobs/qmc_job.h"

namespace sigmaq {

// In the order of their enums.
constexpr std::array<std::string_view, 2> kMethodNames{"vmc", "dmc"};
constexpr std::array<std::string_view, 3> kJastrowNames{"none", "two-body", "three-body"};

inline std::string_view name_of(qmc::Method method) { return kMethodNames.at(std::size_t(method)); }
inline std::string_view name_of(qmc::JastrowTerms terms) { return kJastrowNames.at(std::size_t(terms)); }

// What all the blocks of a run directory have in common.
struct RunDescription : QmcSampling {
  std::string title{};             // one line about the trial function
  std::uint32_t is_optimised = 0;  // 0 or 1
  Hash trial{};                    // of its stored bytes

  static auto fields(auto& m) { return std::tie(m.trial, m.is_optimised, m.parameters, m.series, m.title); }
};

// What one run has and a second has not, as in "walkers 64, not 128; other nuclei".
class Differences {
 public:
  void compare(const QmcSampling& first, const QmcSampling& second, bool time_steps_count);
  // It leaves out the Jastrow factor's parameters.
  void compare(const qmc::TrialFunction& first, const qmc::TrialFunction& second);
  void add(const Notice& part) { all_ = empty() ? part : Notice("{}; {}", all_, part); }

  bool empty() const { return all_.empty(); }
  const Notice& notice() const { return all_; }

 private:
  void compare(Setting setting, const auto& first, const auto& second) {
    if (first != second) add({"{} {}, not {}", setting, first, second});
  }

  Notice all_;
};

bool have_same_jastrow(const qmc::TrialFunction& first, const qmc::TrialFunction& second);

}  // namespace sigmaq
