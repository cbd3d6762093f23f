namespace sigmaq::qmc::HWY_NAMESPACE {

// The determinants of one spin, as A⁻¹ and T of expansion.h. What follows from them is computed when it is
// needed.
class SpinDeterminants {
 public:
  explicit SpinDeterminants(const SpinExpansion& expansion)
      : expansion_(expansion),
        table_(expansion.tables.data()),
        electrons_(table_->occupied.size()),
        columns_(expansion.orbitals.size()),
        orbitals_(electrons_ * columns_),
        inverse_(electrons_ * electrons_),
        strings_(table_->strings.size()),
        row_(electrons_),
        column_(electrons_),
        work_(electrons_ * (columns_ + 2 * electrons_)) {
    for (const MinorTable& table : expansion.tables) make_room_for(table);
    values_[0] = 1;
  }

  std::size_t columns() const { return columns_; }
  Field* orbitals_at(std::size_t electron) { return &orbitals_[electron * columns_]; }

  // Starts anew from the orbitals. The reference is the first that is well conditioned in all lanes, or else
  // the best. Blends are slower, so they come only when that is far off.
  void factorise() {
    const MinorTable* best = expansion_.tables.data();
    double least = HUGE_VAL;
    for (const MinorTable& table : expansion_.tables) {
      const double excess = solve_for(table) / table.largest_entry;
      if (excess < least) best = &table;
      least = std::min(least, excess);
      if (excess <= 1) break;
    }
    if (least > kTolerableExcess) least = try_blends(best, least);
    if (best != table_) solve_for(*best);
    largest_entry_ = table_->largest_entry * std::max(1.0, 2 * least);
    has_weights_ = has_inner_minors_ = has_slopes_ = false;
    ++version_;
  }

  // The Sherman–Morrison update for new orbitals at one electron.
  void replace(std::size_t electron, Mask moves, const Field* fresh) {
    Field* orbitals = orbitals_at(electron);
    for (std::size_t p = 0; p < columns_; ++p) orbitals[p] = choose(moves, fresh[p], orbitals[p]);
    const std::size_t n = electrons_;
    write_reference_row(orbitals, row_.data());
    const Real scale = only(moves, 1 / dot(row_.data(), &inverse_[electron * n], n));
    for (std::size_t h = 0; h < n; ++h) column_[h] = scale * inverse_[electron * n + h];
    for (std::size_t j = 0; j < n; ++j) update_column(&inverse_[j * n], j == electron ? 1 : 0);
    if (table_->empty.empty()) return;

    for (std::size_t p = 0; p < table_->empty.size(); ++p)
      update_column(&values_[1 + p * n], orbitals[table_->empty[p]].value);
    has_inner_minors_ = has_slopes_ = false;
    ++version_;
    if (largest_entry() > largest_entry_) factorise();
  }

  // Ψ is linear in the orbitals at one electron. These are their factors, over Ψ. A blend's is 0.
  void find_cofactors(std::size_t electron, SpinDeterminants& other, Real* cofactors) {
    const std::size_t n = electrons_;
    const Real* inverse = &inverse_[electron * n];
    const std::size_t occupied = table_->occupied.size();
    for (std::size_t h = 0; h < occupied; ++h) cofactors[table_->occupied[h]] = inverse[h];
    if (table_->empty.empty()) return;

    if (!has_weights_ || other_version_ != other.version_) weigh_strings(other);
    if (!has_slopes_) find_slopes();
    for (std::size_t p = 0; p < table_->empty.size(); ++p) {
      const Real factor = dot(&slopes_[1 + p * n], inverse, n) * inverse_sum_;
      cofactors[table_->empty[p]] = factor;
      for (std::size_t h = 0; h < occupied; ++h)
        cofactors[table_->occupied[h]] -= factor * values_[1 + p * n + h];
    }
  }

 private:
  static constexpr double kTolerableExcess = 10;

  void make_room_for(const MinorTable& table) {
    values_.resize(std::max<std::size_t>(values_.size(), table.slots));
    slopes_.resize(std::max<std::size_t>(slopes_.size(), table.first_leaf));
    weights_.resize(values_.size());
  }

  // Makes the blended table the best if some blends are tolerable, and returns the best's excess.
  HWY_NOINLINE double try_blends(const MinorTable*& best, double least) {
    constexpr int kTries = 16;
    const std::optional<MinorTable>& table = expansion_.blended_table.get();
    if (!table) return least;
    make_room_for(*table);
    blends_.resize((electrons_ - table->occupied.size()) * table->empty.size());
    for (int tried = 1; tried <= kTries; ++tried) {
      for (double& share : blends_) share = std::uniform_real_distribution(-1.0, 1.0)(blender_);
      const double excess = solve_for(*table) / table->largest_entry;
      if (excess > kTolerableExcess && (tried < kTries || excess >= least)) continue;
      best = &*table;
      return excess;
    }
    return least;
  }

  // One electron's row of A.
  HWY_INLINE void write_reference_row(const Field* orbitals, Real* row) const {
    for (const std::uint32_t p : table_->occupied) *row++ = orbitals[p].value;
    const double* share = blends_.data();
    for (std::size_t h = table_->occupied.size(); h < electrons_; ++h) {
      Real blend = 0;
      for (const std::uint32_t p : table_->empty) blend += *share++ * orbitals[p].value;
      *row++ = blend;
    }
  }

  // Makes the column solve its equation again, whose right side at the moved electron is `wanted`.
  HWY_INLINE void update_column(Real* column, Real wanted) {
    const std::size_t n = electrons_;
    const Real* change = column_.data();
    const Real miss = wanted - dot(row_.data(), column, n);
    for (std::size_t h = 0; h < n; ++h) column[h] += miss * change[h];
  }

  // Of T, in any lane. Infinite where T is no number.
  double largest_entry() const {
    Real largest = 0;
    Real sum = 0;
    for (std::size_t slot = 1; slot <= electrons_ * table_->empty.size(); ++slot) {
      largest = max(largest, abs(values_[slot]));
      sum += values_[slot];
    }
    return all(abs(sum) < HUGE_VAL) ? highest_lane(largest) : HUGE_VAL;
  }

  // Turns [A B 1] into [1 T A⁻¹], and returns T's largest entry.
  double solve_for(const MinorTable& table) {
    table_ = &table;
    const std::size_t n = electrons_;
    const std::size_t empty = table.empty.size();
    const std::size_t width = n + empty + n;
    for (std::size_t i = 0; i < n; ++i) {
      write_reference_row(orbitals_at(i), &work_[i * width]);
      Real* entry = &work_[i * width + n];
      for (const std::uint32_t p : table.empty) *entry++ = orbitals_at(i)[p].value;
      for (std::size_t j = 0; j < n; ++j) *entry++ = i == j ? 1 : 0;
    }
    for (std::size_t k = 0; k < n; ++k) eliminate(k, width);
    for (std::size_t h = 0; h < n; ++h) {
      for (std::size_t p = 0; p < empty; ++p) values_[1 + p * n + h] = work_[h * width + n + p];
      for (std::size_t j = 0; j < n; ++j) inverse_[j * n + h] = work_[h * width + n + empty + j];
    }
    return largest_entry();
  }

  // A step of Gauss and Jordan. Each lane has its own pivot, so rows are exchanged under a mask.
  void eliminate(std::size_t k, std::size_t width) {
    Real* pivot = &work_[k * width];
    for (std::size_t i = k + 1; i < electrons_; ++i) {
      Real* row = &work_[i * width];
      const Mask is_larger = abs(row[k]) > abs(pivot[k]);
      if (!any(is_larger)) continue;
      for (std::size_t c = k; c < width; ++c) {
        const Real held = pivot[c];
        pivot[c] = choose(is_larger, row[c], held);
        row[c] = choose(is_larger, held, row[c]);
      }
    }
    const Real scale = 1 / pivot[k];
    for (std::size_t c = k + 1; c < width; ++c) pivot[c] *= scale;
    for (std::size_t i = 0; i < electrons_; ++i) {
      if (i == k) continue;
      Real* row = &work_[i * width];
      const Real factor = row[k];
      for (std::size_t c = k + 1; c < width; ++c) row[c] -= factor * pivot[c];
    }
  }

  void find_inner_minors() {
    if (!has_inner_minors_) expand_minors(*table_, table_->inner, values_.data());
    has_inner_minors_ = true;
  }

  const Real* string_values() {
    find_inner_minors();
    expand_minors(*table_, table_->leaves, values_.data());
    for (std::size_t s = 0; s < strings_.size(); ++s)
      strings_[s] = table_->strings[s].sign * values_[table_->strings[s].slot];
    return strings_.data();
  }

  // The only loop over determinants. Its result lasts while the other spin's electrons rest.
  void weigh_strings(SpinDeterminants& other) {
    const Real* partners = other.string_values();
    const std::uint32_t* partner = expansion_.partners.data();
    const double* coefficient = expansion_.coefficients.data();
    for (std::size_t slot = 0; slot < table_->first_leaf; ++slot) weights_[slot] = 0;
    for (std::size_t s = 0; s < strings_.size(); ++s) {
      Real even = 0;
      Real odd = 0;
      std::size_t d = expansion_.start[s];
      const std::size_t last = expansion_.start[s + 1];
      for (; d + 2 <= last; d += 2) {
        even += coefficient[d] * partners[partner[d]];
        odd += coefficient[d + 1] * partners[partner[d + 1]];
      }
      if (d < last) even += coefficient[d] * partners[partner[d]];
      weights_[table_->strings[s].slot] = table_->strings[s].sign * (even + odd);
    }
    other_version_ = other.version_;
    has_weights_ = true;
    has_slopes_ = false;
  }

  // Σ weight · minor, and its derivatives by the entries of T.
  void find_slopes() {
    find_inner_minors();
    for (std::size_t slot = 0; slot < table_->first_leaf; ++slot) slopes_[slot] = weights_[slot];
    Real sum = dot(weights_.data(), values_.data(), table_->first_leaf);
    sum += pull_back_minors(*table_, table_->leaves, values_.data(), weights_.data(), slopes_.data());
    pull_back_minors(*table_, table_->inner, values_.data(), slopes_.data(), slopes_.data());
    inverse_sum_ = 1 / sum;
    has_slopes_ = true;
  }

  Real inverse_sum_;
  const SpinExpansion& expansion_;
  const MinorTable* table_;
  std::size_t electrons_;
  std::size_t columns_;
  LargeVector<Field> orbitals_;  // electron by electron
  LargeVector<Real> inverse_;    // column by column
  LargeVector<Real> values_;     // this and the next two by slot
  LargeVector<Real> weights_;
  LargeVector<Real> slopes_;
  LargeVector<Real> strings_;
  LargeVector<Real> row_;
  LargeVector<Real> column_;
  LargeVector<Real> work_;
  std::vector<double> blends_;  // each over the table's empty orbitals
  std::minstd_rand blender_;
  double largest_entry_ = 0;
  std::uint64_t version_ = 0;  // rises when the strings' values change
  std::uint64_t other_version_ = 0;
  bool has_inner_minors_ = false;
  bool has_weights_ = false;
  bool has_slopes_ = false;
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
