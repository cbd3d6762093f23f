namespace sigmaq::qmc::HWY_NAMESPACE {

// Roots and quotients take long to arrive, so loops of their own compute them, in which many overlap.
struct Separation {
  Triple offset;
  Real y;
  Real inverse_r;
};

HWY_INLINE Separation separation(const Triple& offset, double scale) {
  const Real r = length(offset);
  const Real both = 1 / (r + scale * r * r);
  return {offset, both * r, both + scale * both * r};
}

// The bumps of jastrow.h at one distance. What a caller does not read is not computed.
struct Bumps {
  HWY_INLINE Bumps(const Separation& apart, double scale) : y(apart.y), inverse_r(apart.inverse_r) {
    const Real x = 1 - y;
    const Real common = -scale * scale * y * y;
    Real power = y;
    for (int k = 0; k < kBumps; ++k) {
      const int n = power_of_bump(k);
      powers[k] = power = power * power;
      const Real slope = n * (n + 1) * common * power;
      of[k] = {power * (1 + n * x), slope, slope * (3 - (n + 2) * x)};
    }
  }

  template <class Coefficient>
  HWY_INLINE Radial sum(const Coefficient* coefficients) const {
    Radial total = coefficients[0] * of[0];
    for (int k = 1; k < kBumps; ++k) total += coefficients[k] * of[k];
    return total;
  }

  HWY_INLINE Radial cusp(double slope) const {
    constexpr int n = power_of_bump(kCuspBump);
    const Real first = slope * powers[kCuspBump] * y;
    return {-slope / (n * kPairScale) * powers[kCuspBump], first * inverse_r,
            first * (2 * inverse_r - (n + 1) * kPairScale * y)};
  }

  Real y, inverse_r;
  Real powers[kBumps];
  Radial of[kBumps];
};

// The Jastrow factor's J, as one electron sees it. Sums over electrons are kept for each nucleus.
class Correlation {
 public:
  Correlation(const Model& model, const LargeVector<Triple>& positions)
      : positions_(positions),
        alphas_(model.electrons[kAlpha]),
        totals_(model.nuclei.size()),
        others_(model.nuclei.size()),
        weights_(model.nuclei.size()),
        shapes_(positions.size()),
        from_centres_(model.nuclei.size()),
        from_electrons_(positions.size()) {}

  void load(const JastrowForm& form) {
    form_ = &form;
    if (form.terms != JastrowTerms::kThreeBody) return;
    for (Moments& total : totals_) total = {};
    for (std::size_t electron = 0; electron < positions_.size(); ++electron) {
      others_.swap(totals_);
      electron_ = electron;
      settle();
    }
  }

  // Chooses the electron that the calls below concern.
  void focus(std::size_t electron) {
    electron_ = electron;
    if (form_->terms != JastrowTerms::kThreeBody) return;
    separate_from_centres(positions_[electron]);
    for (std::size_t a = 0; a < form_->centres.size(); ++a) {
      const JastrowForm::Centre& centre = form_->centres[a];

      const Moments others = others_[a] =
          add_share(totals_[a], -1, Bumps(from_centres_[a], centre.scale), from_centres_[a].offset);
      for (int k = 0; k < kBumps; ++k) {
        Real weight = centre.one_body[k];
        for (int l = std::max(k - 1, 0); l < std::min(k + 2, kBumps); ++l)
          weight += centre.product[k][l] * others.bumps[l];
        weights_[a].bumps[k] = weight;
      }
      for (std::size_t k = 0; k < kDipoles; ++k)
        weights_[a].dipoles[k] = centre.dipole[k] * others.dipoles[k];
    }
  }

  // The electron has a new position.
  void settle() {
    if (form_->terms != JastrowTerms::kThreeBody) return;
    separate_from_centres(positions_[electron_]);
    Shape shape{};
    for (std::size_t a = 0; a < form_->centres.size(); ++a) {
      const JastrowForm::Centre& centre = form_->centres[a];
      const Triple& offset = from_centres_[a].offset;
      const Bumps bumps(from_centres_[a], centre.scale);
      totals_[a] = add_share(others_[a], 1, bumps, offset);
      for (std::size_t k = 0; k < kShapes; ++k) shape.of[k] += bumps.sum(centre.shaping[k].data()).value;
    }
    shapes_[electron_] = shape;
  }

  // The terms that hold the electron, were it at `point`.
  Field terms_at(const Triple& point) { return terms(point); }

  Field terms_without_laplacian_at(const Triple& point) {
    const Field found = terms(point);
    return {found.value, found.gradient, 0};
  }

  Real value_at(const Triple& point) { return terms(point).value; }

 private:
  static constexpr std::size_t kShapes = kShapedBumps.size();
  static constexpr std::size_t kDipoles = kDipoleBumps.size();

  struct Moments {
    Real bumps[kBumps];
    Triple dipoles[kDipoles];
  };

  // How much of each shaped bump an electron adds to its pairs.
  struct Shape {
    Real of[kShapes];
  };

  HWY_INLINE static Moments add_share(const Moments& moments, double sign, const Bumps& bumps,
                                      const Triple& offset) {
    Moments result;
    for (int k = 0; k < kBumps; ++k) result.bumps[k] = moments.bumps[k] + sign * bumps.of[k].value;
    for (std::size_t k = 0; k < kDipoles; ++k)
      result.dipoles[k] = moments.dipoles[k] + sign * bumps.of[kDipoleBumps[k]].value * offset;
    return result;
  }

  void separate_from_centres(const Triple& point) {
    Separation* apart = from_centres_.data();
    for (const JastrowForm::Centre& centre : form_->centres)
      *apart++ = separation(point - triple(centre.position), centre.scale);
  }

  HWY_INLINE Field terms(const Triple& point) {
    if (form_->terms == JastrowTerms::kNone) return zero_field();
    Separation* apart = from_electrons_.data();
    for (const Triple& other : positions_) *apart++ = separation(point - other, kPairScale);
    separate_from_centres(point);
    return form_->terms == JastrowTerms::kThreeBody ? sum_terms<true>() : sum_terms<false>();
  }

  template <bool kHasThreeBody>
  HWY_INLINE Field sum_terms() const {
    Field total = zero_field();
    Field shaped[kShapes];
    for (Field& sum : shaped) sum = zero_field();
    for (std::size_t j = 0; j < positions_.size(); ++j) {
      if (j == electron_) continue;
      const int kind = (j < alphas_) == (electron_ < alphas_) ? 1 : 0;
      const Triple& offset = from_electrons_[j].offset;
      const Bumps bumps(from_electrons_[j], kPairScale);
      Real coefficients[kBumps];
      for (int k = 0; k < kBumps; ++k) coefficients[k] = form_->pair[kind][k];
      for (std::size_t k = 0; kHasThreeBody && k < kShapes; ++k) {
        coefficients[kShapedBumps[k]] += shapes_[j].of[k];
        shaped[k] += field(bumps.of[kShapedBumps[k]], offset);
      }
      Radial pair = bumps.sum(coefficients);
      pair += bumps.cusp(form_->cusp_slope[kind]);
      total += field(pair, offset);
    }
    for (std::size_t a = 0; a < form_->centres.size(); ++a) {
      const JastrowForm::Centre& centre = form_->centres[a];
      const Triple& offset = from_centres_[a].offset;
      const Bumps bumps(from_centres_[a], centre.scale);
      total +=
          field(kHasThreeBody ? bumps.sum(weights_[a].bumps) : bumps.sum(centre.one_body.data()), offset);
      for (std::size_t k = 0; kHasThreeBody && k < kShapes; ++k)
        total += field(bumps.sum(centre.shaping[k].data()), offset) * shaped[k];
      for (std::size_t k = 0; kHasThreeBody && k < kDipoles; ++k) {
        const Radial& bump = bumps.of[kDipoleBumps[k]];
        const Triple& dipole = weights_[a].dipoles[k];
        total +=
            dot(dipole, offset) * field({bump.value, bump.slope, bump.laplacian + 2 * bump.slope}, offset);
        total.gradient += bump.value * dipole;
      }
    }
    return total;
  }

  const JastrowForm* form_ = nullptr;
  const LargeVector<Triple>& positions_;
  std::size_t alphas_;
  std::size_t electron_ = 0;
  LargeVector<Moments> totals_;   // by centre, over all electrons
  LargeVector<Moments> others_;   // without the one in focus
  LargeVector<Moments> weights_;  // what the others make of its bumps and dipoles
  LargeVector<Shape> shapes_;     // by electron
  LargeVector<Separation> from_centres_;
  LargeVector<Separation> from_electrons_;
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
