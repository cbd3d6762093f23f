namespace sigmaq::qmc::HWY_NAMESPACE {

// The electrons of a batch, and the trial function as a function of one of them at a time.
class Psi {
 public:
  explicit Psi(const Model& model)
      : model_(model),
        positions_(model.all_electrons()),
        orbitals_(model.orbitals),
        spins_{SpinDeterminants(model.expansion[kAlpha]), SpinDeterminants(model.expansion[kBeta])},
        correlation_(model, positions_),
        cofactors_(std::max(spins_[kAlpha].columns(), spins_[kBeta].columns())),
        tried_(cofactors_.size()) {}

  const LargeVector<Triple>& positions() const { return positions_; }
  const Triple& position() const { return positions_[electron_]; }
  Orbitals& orbitals() { return orbitals_; }

  void load(const double* walkers, std::size_t count) {
    const std::size_t stride = model_.coordinates();
    for (std::size_t electron = 0; electron < positions_.size(); ++electron, walkers += 3) {
      positions_[electron] = {read_lanes(walkers, count, stride), read_lanes(walkers + 1, count, stride),
                              read_lanes(walkers + 2, count, stride)};
      point_at(electron);
      orbitals_.evaluate(spin_, position(), spins_[spin_].orbitals_at(place_));
    }
    for (SpinDeterminants& spin : spins_) spin.factorise();
    correlation_.load(model_.jastrow);
  }

  // Chooses the electron that the calls below concern. Returns the derivatives of Ψ over Ψ.
  template <bool kNeedsLaplacian>
  Field focus(std::size_t electron) {
    point_at(electron);
    spins_[spin_].find_cofactors(place_, spins_[1 - spin_], cofactors_.data());
    correlation_.focus(electron);
    const Field j = jastrow_at<kNeedsLaplacian>(position());
    exponent_ = j.value;
    return with_jastrow(spins_[spin_].orbitals_at(place_), 1, j);
  }

  // Ψ with the electron at `point`, over Ψ.
  template <bool kNeedsLaplacian>
  Field try_at(const Triple& point) {
    orbitals_.evaluate(spin_, point, tried_.data());
    const Field j = jastrow_at<kNeedsLaplacian>(point);
    return with_jastrow(tried_.data(), exp(j.value - exponent_), j);
  }

  // Moves the electron to the point that was last tried. The focus is then spent.
  void accept(Mask moves, const Triple& point) {
    if (!any(moves)) return;
    positions_[electron_] = choose(moves, point, position());
    spins_[spin_].replace(place_, moves, tried_.data());
    correlation_.settle();
  }

  // After it, ratio_at gives the value of try_at much faster.
  void prepare_ratios() { orbitals_.mix(spin_, cofactors_.data()); }
  Real ratio_at(const Triple& point) {
    return orbitals_.mixture_at(point) * exp(correlation_.value_at(point) - exponent_);
  }

 private:
  void point_at(std::size_t electron) {
    const std::size_t alphas = model_.electrons[kAlpha];
    electron_ = electron;
    spin_ = electron < alphas ? kAlpha : kBeta;
    place_ = electron < alphas ? electron : electron - alphas;
  }

  template <bool kNeedsLaplacian>
  HWY_INLINE Field jastrow_at(const Triple& point) {
    return kNeedsLaplacian ? correlation_.terms_at(point) : correlation_.terms_without_laplacian_at(point);
  }

  HWY_INLINE Field with_jastrow(const Field* orbitals, Real factor, const Field& j) const {
    Field determinants = zero_field();
    for (std::size_t p = 0; p < spins_[spin_].columns(); ++p) determinants += cofactors_[p] * orbitals[p];
    return determinants * (factor * Field{1, j.gradient, j.laplacian + square(j.gradient)});
  }

  Real exponent_;  // the electron's terms of J where it is
  const Model& model_;
  LargeVector<Triple> positions_;
  Orbitals orbitals_;
  SpinDeterminants spins_[2];
  Correlation correlation_;
  LargeVector<Real> cofactors_;
  LargeVector<Field> tried_;
  std::size_t electron_ = 0;
  Spin spin_ = kAlpha;
  std::size_t place_ = 0;  // among the electrons of its spin
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
