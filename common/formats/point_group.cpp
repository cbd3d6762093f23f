#include "common/formats/point_group.h"

#include <algorithm>
#include <cmath>

#include "common/formats/fields.h"

namespace sigmaq {

std::vector<IrrepLabels> readings_of_numbers(const std::vector<std::int64_t>& numbers) {
  std::vector<IrrepLabels> readings;
  const auto offer = [&](const char* convention, auto label_of) {
    IrrepLabels reading{convention, {}};
    for (const std::int64_t number : numbers) {
      const std::int64_t label = label_of(number);
      if (label < 0 || label > 7) return;
      reading.labels.push_back(int(label));
    }
    readings.push_back(std::move(reading));
  };
  offer("from 1", [](std::int64_t number) { return number - 1; });
  // For atoms and linear molecules, the last digit of PySCF's number is the irrep in D2h or C2v.
  offer("from 0", [](std::int64_t number) { return number % 10; });
  return readings;
}

std::vector<IrrepLabels> readings_of_names(const std::vector<std::string>& names) {
  std::vector<std::int64_t> numbers;
  for (const std::string& name : names)
    if (const auto number = integer_in(name)) numbers.push_back(*number);
  if (numbers.size() == names.size()) return readings_of_numbers(numbers);

  const std::vector<std::pair<std::string, std::vector<std::string>>> groups = {
      {"D2h", {"AG", "B3U", "B2U", "B1G", "B1U", "B2G", "B3G", "AU"}},
      {"C2v", {"A1", "B1", "B2", "A2"}},
      {"C2h", {"AG", "AU", "BU", "BG"}},
      {"D2", {"A", "B3", "B2", "B1"}},
      {"Cs", {"A'", "A\""}},
      {"Cs", {"A'", "A''"}},
      {"C2", {"A", "B"}}};
  std::vector<IrrepLabels> readings;
  for (const auto& [group, irreps] : groups) {
    IrrepLabels reading{"in " + group, {}};
    for (const std::string& name : names) {
      const auto found = std::ranges::find(irreps, in_capitals(name));
      if (found != irreps.end()) reading.labels.push_back(int(found - irreps.begin()));
    }
    if (reading.labels.size() == names.size()) readings.push_back(std::move(reading));
  }
  return readings;
}

std::optional<IrrepLabels> impose_point_group(const std::vector<IrrepLabels>& readings, double noise,
                                              ListedIntegrals& listed) {
  for (const IrrepLabels& reading : readings) {
    std::vector<int> of = reading.labels;
    of.insert(of.end(), reading.labels.begin(), reading.labels.end());  // the beta orbitals
    const auto breaks_one = [&](const OneBodyEntry& e) { return of[e.p] != of[e.q]; };
    const auto breaks_two = [&](const TwoBodyEntry& e) { return (of[e.p] ^ of[e.q]) != (of[e.r] ^ of[e.s]); };
    double largest = 0;
    for (const OneBodyEntry& e : listed.one_body)
      if (breaks_one(e)) largest = std::max(largest, std::abs(e.value));
    for (const TwoBodyEntry& e : listed.two_body)
      if (breaks_two(e)) largest = std::max(largest, std::abs(e.value));
    if (largest > noise) continue;
    if (largest > 0) {
      std::erase_if(listed.one_body, breaks_one);
      std::erase_if(listed.two_body, breaks_two);
    }
    return reading;
  }
  return std::nullopt;
}

}  // namespace sigmaq
