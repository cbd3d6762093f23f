namespace sigmaq::qmc::HWY_NAMESPACE {

// In these loops kSize is the run's size, so that its terms are unrolled, or 0 for any size.

template <std::uint32_t kSize>
HWY_INLINE void expand_run(const MinorTable& table, const MinorTable::Run& run, Real* values) {
  const std::uint32_t size = kSize == 0 ? run.size : kSize;
  const MinorTable::Term* term = &table.terms[run.first_term];
  for (std::size_t slot = run.first_slot, last = slot + run.count; slot < last; ++slot, term += size) {
    Real minor = values[term[0].entry] * values[term[0].minor];
    for (std::uint32_t k = 1; k < size; ++k) {
      const Real product = values[term[k].entry] * values[term[k].minor];
      minor = k % 2 == 0 ? minor + product : minor - product;
    }
    values[slot] = minor;
  }
}

// Computes the runs' minors from the smaller ones.
inline void expand_minors(const MinorTable& table, const std::vector<MinorTable::Run>& runs, Real* values) {
  for (const MinorTable::Run& run : runs) {
    if (run.size == 2)
      expand_run<2>(table, run, values);
    else if (run.size == 3)
      expand_run<3>(table, run, values);
    else if (run.size == 4)
      expand_run<4>(table, run, values);
    else
      expand_run<0>(table, run, values);
  }
}

template <std::uint32_t kSize>
HWY_INLINE Real pull_back_run(const MinorTable& table, const MinorTable::Run& run, const Real* values,
                              const Real* weights, Real* slopes) {
  const std::uint32_t size = kSize == 0 ? run.size : kSize;
  const MinorTable::Term* term = &table.terms[run.first_term];
  Real sum = 0;
  for (std::size_t slot = run.first_slot, last = slot + run.count; slot < last; ++slot, term += size) {
    const Real weight = weights[slot];
    Real minor = 0;
    for (std::uint32_t k = 0; k < size; ++k) {
      const MinorTable::Term at = term[k];
      const Real entry = values[at.entry];
      const Real cofactor = values[at.minor];
      minor = k % 2 == 0 ? minor + entry * cofactor : minor - entry * cofactor;
      slopes[at.entry] =
          k % 2 == 0 ? slopes[at.entry] + weight * cofactor : slopes[at.entry] - weight * cofactor;
      slopes[at.minor] = k % 2 == 0 ? slopes[at.minor] + weight * entry : slopes[at.minor] - weight * entry;
    }
    sum += weight * minor;
  }
  return sum;
}

// The chain rule, from the largest minors down: adds the derivatives of Σ weight · minor over the runs to the
// slopes of their entries and cofactors. Returns that sum.
inline Real pull_back_minors(const MinorTable& table, const std::vector<MinorTable::Run>& runs,
                             const Real* values, const Real* weights, Real* slopes) {
  Real sum = 0;
  for (std::size_t k = runs.size(); k-- > 0;) {
    const MinorTable::Run& run = runs[k];
    if (run.size == 2)
      sum += pull_back_run<2>(table, run, values, weights, slopes);
    else if (run.size == 3)
      sum += pull_back_run<3>(table, run, values, weights, slopes);
    else if (run.size == 4)
      sum += pull_back_run<4>(table, run, values, weights, slopes);
    else
      sum += pull_back_run<0>(table, run, values, weights, slopes);
  }
  return sum;
}

}  // namespace sigmaq::qmc::HWY_NAMESPACE
