#pragma once

#include <span>
#include <vector>

#include "common/chemistry/strings.h"

namespace sigmaq {

struct ScoredList {
  DeterminantList determinants;
  std::vector<float> scores;

  void push_back(String alpha, String beta, double score) {
    determinants.alpha.push_back(alpha);
    determinants.beta.push_back(beta);
    scores.push_back(float(score));
  }
};

struct Choice {
  std::vector<DeterminantList> lists;  // one for each that was offered
  std::size_t size = 0;
  bool is_limited = false;  // the room kept something out
  double score = 0;         // of all that were chosen
};

// Fills `room` determinants with the best of several lists. With `completes_spin` a determinant comes with
// all its spin partners, and they are judged together, by their mean score.
Choice choose_determinants(std::span<const ScoredList* const> offered, std::size_t room, bool completes_spin);

// The least room with which that choice from one list holds `share` of all its scores.
std::size_t size_that_holds(const ScoredList& list, double share, bool completes_spin);

// For each determinant, a number from 0 that it shares only with its spin partners.
std::vector<std::uint32_t> configuration_numbers(const DeterminantList& list);

}  // namespace sigmaq
